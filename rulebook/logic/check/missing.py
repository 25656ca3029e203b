"""What each override does when one of its inputs is blank, which is easy to get wrong."""

from __future__ import annotations

from collections.abc import Iterator

from rulebook.edit.naming import title
from rulebook.ir.evaluation import Row
from rulebook.ir.guards import Atom, Variable
from rulebook.ir.model import Model
from rulebook.ir.valuesets import MISSING
from rulebook.language.diagnostics import Diagnostic, Severity
from rulebook.language.literals import print_name, print_value
from rulebook.solver.definitions import variables_in
from rulebook.solver.regions import NO_RULES, Regions


def missing_findings(model: Model) -> Iterator[Diagnostic]:
    overrides = Regions(model, NO_RULES)
    for number, guard in enumerate(overrides.guards):
        if (row := overrides.reaching(number).row) is not None:
            for variable in variables_in([guard]):
                if variable.derivation is None:
                    yield _on_blank(overrides, number, variable, row)


def _on_blank(overrides: Regions, number: int, variable: Variable, taken: Row) -> Diagnostic:
    """`taken` is some row that the override decides."""
    name, stand_in = print_name(variable.name), variable.declared.missing_as
    blank = f"With {name} blank"
    if stand_in is not None:
        blank += f" (compared as {print_value(stand_in)})"
    applies, row = overrides.reaching(number, within=Atom(variable, MISSING))
    if applies:
        effect = "can still apply"
        fix = f"To leave such rows to the rules, add `and {name} is not missing`."
    elif applies is None:
        effect, fix = "may or may not apply: that is unknown", "Add a `test` for such a row."
    else:
        effect = "never applies, and the row is left to the other rules"
        fix = f"To catch such rows too, add `or {name} is missing` to the condition on it."
        row = {**taken, variable.name: None}
    override = overrides.rules[number]
    message = f"{blank}, {title(override)} {effect}."
    return Diagnostic(Severity.NOTE, "blank", message, override.span, fix, row)
