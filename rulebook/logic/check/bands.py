"""A scorecard's bands that overlap, or leave a gap."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from rulebook.edit.naming import located, print_guard, title
from rulebook.ir.guards import Atom, all_of, any_of, complement
from rulebook.ir.model import Model
from rulebook.language.diagnostics import Diagnostic, Severity
from rulebook.solver.regions import row_matching


def band_findings(model: Model) -> Iterator[Diagnostic]:
    """A band may hold all of an earlier one, as each step of `<= 10`, `<= 20` does."""
    for listed in model.lists if model.scale else ():
        bands = [(rule, model.symbols.guard(rule.condition)) for rule in listed.rules]
        for (first, above), (second, below) in combinations(bands, 2):
            shared = row_matching(all_of([above, below])).row
            if shared is not None and all(
                row_matching(all_of([one, complement(other)])).possible
                for one, other in ((above, below), (below, above))
            ):
                message = (
                    f"The band of {title(second)} overlaps that of {located(first)}, which wins."
                )
                fix = "Let one end where the other begins."
                yield Diagnostic(Severity.WARNING, "overlap", message, second.span, fix, shared)
        rest = complement(any_of(guard for _, guard in bands))
        if (
            isinstance(rest, Atom)
            and not rest.variable.declared.is_coded
            and len(rest.values.cuts) > 2
        ):
            message = f"The bands leave a gap, so the `else` takes: {print_guard(rest)}."
            fix = "Let each band begin where the one above it ends."
            yield Diagnostic(Severity.WARNING, "gap", message, listed.otherwise.span, fix)
