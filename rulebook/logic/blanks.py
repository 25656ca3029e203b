"""What each override does when one of its inputs is blank, which is easy to get wrong."""

from __future__ import annotations

from collections.abc import Iterator

from rulebook.ir.evaluation import Row
from rulebook.ir.guards import Atom, Guard, Variable, all_of, atoms_in, with_sources
from rulebook.ir.model import Model
from rulebook.ir.rules import Rule
from rulebook.ir.valuesets import MISSING
from rulebook.language.diagnostics import Diagnostic, Severity
from rulebook.language.printer import print_name, print_value
from rulebook.logic.naming import title
from rulebook.logic.regions import row_matching
from rulebook.logic.search import Search


def blank_findings(model: Model) -> Iterator[Diagnostic]:
    search = Search()
    for override in model.overrides:
        guard = model.meaning.guard(override.condition)
        row = row_matching(guard, search).row
        if row is None:
            continue
        for variable in with_sources(part.variable for part in atoms_in(guard)):
            if variable.derivation is None:
                yield _on_blank(override, guard, variable, {**row, variable.name: None}, search)


def _on_blank(
    override: Rule, guard: Guard, variable: Variable, blanked: Row, search: Search
) -> Diagnostic:
    """`blanked` is a row that the override matched before the input was made blank."""
    name, stand_in = print_name(variable.name), variable.declared.missing_as
    blank = f"With {name} blank"
    if stand_in is not None:
        blank += f" (compared as {print_value(stand_in)})"
    applies, row = row_matching(all_of([guard, Atom(variable, MISSING)]), search)
    if applies:
        effect = f"can still apply, and then gives {print_value(override.outcome.value)}"
        fix = f"To leave such rows to the rules, add `and {name} is not missing`."
    elif applies is None:
        effect, fix = "may or may not apply: that is unknown", "Add a `test` for such a row."
    else:
        effect, row = "never applies, and the row goes on to the rules", blanked
        fix = f"To catch such rows too, add `or {name} is missing` to the condition on it."
    message = f"{blank}, {title(override)} {effect}."
    return Diagnostic(Severity.NOTE, "blank", message, override.span, fix, row)
