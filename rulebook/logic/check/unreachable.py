"""Rules that can never decide: contradictions, and rules shadowed by earlier ones."""

from __future__ import annotations

from collections.abc import Iterator

from rulebook.display import listing
from rulebook.edit.naming import located, title
from rulebook.ir.conditions import Expression, conjunction, conjuncts, span_of
from rulebook.ir.evaluation import Row, encode_row, matches
from rulebook.ir.guards import all_of, complement
from rulebook.ir.model import Model
from rulebook.ir.reasons import has_support
from rulebook.ir.rules import Rule
from rulebook.ir.semantics import SymbolTable
from rulebook.language.diagnostics import Diagnostic, Severity, error
from rulebook.language.identity import edited_since_fit
from rulebook.language.printer import print_expression
from rulebook.options import option_name
from rulebook.solver.definitions import variables_in
from rulebook.solver.regions import NO_RULES, Regions, row_matching
from rulebook.solver.search import Search

_MOST_PARTS_TRIED = 50


def unreachable_findings(model: Model) -> Iterator[Diagnostic]:
    search = Search()
    n_overrides = len(model.overrides)
    overrides = Regions(model, NO_RULES, search)
    unsettled: list[Rule] = []
    # Each leaf of a learned tree can be reached, and a forest may have millions.
    is_as_learned = has_support(model) and edited_since_fit(model) is False and not model.overrides
    for listed in (None, *(() if is_as_learned else model.lists)):
        regions = overrides if listed is None else Regions(model, listed, search)
        first = 0 if listed is None else n_overrides
        # A member's rules are judged on their own: many would lie under any broad override.
        above = first if model.ensemble else 0
        for rule in range(first, len(regions.rules)):
            decides = regions.gets_past(rule, range(above, rule))
            if decides is None:
                unsettled.append(regions.rules[rule])
            elif not decides:
                yield _why_idle(model.symbols, regions, rule, first, search)
    if unsettled:
        message = (
            f"It is unknown whether any row is decided by {listing(list(map(title, unsettled)))}: "
            "no such row was found, and none was ruled out."
        )
        fix = (
            f"Check with {option_name('data')} to see whether real rows get there, or add a `test`."
        )
        yield Diagnostic(Severity.WARNING, "unknown", message, unsettled[0].span, fix)


def _why_idle(
    symbols: SymbolTable, regions: Regions, number: int, first: int, search: Search
) -> Diagnostic:
    """`first` is where the rule's own list starts; the rules before that are overrides."""
    rule, guard = regions.rules[number], regions.guards[number]
    possible, row = row_matching(guard, search)
    if possible is False:
        return _contradiction(symbols, rule, search)
    overridden = first > 0 and regions.gets_past(number, range(first, number)) is not False
    cause = "the rules above it match all its rows"
    taker = None if row is None else _taker(regions, number, row, 0 if overridden else first)
    if taker is not None:
        name = located(regions.rules[taker])
        uncovered = row_matching(all_of([guard, complement(regions.guards[taker])]), search)
        if uncovered.possible is False:
            cause = f"{name} comes first and matches all its rows"
        else:
            cause = f"the rules above it, such as {name}, between them match all its rows"
    if overridden:
        message = f"While the overrides stand, {title(rule)} never decides: {cause}."
        fix = "Narrow the override if that is not meant."
        return Diagnostic(Severity.WARNING, "overridden", message, rule.span, fix, row)
    message = f"No row reaches {title(rule)}, which is shadowed: {cause}."
    fix = "Move it higher, narrow the earlier rule, or delete it."
    return Diagnostic(Severity.ERROR, "shadowed", message, rule.span, fix, row)


def _taker(regions: Regions, number: int, row: Row, first: int) -> int | None:
    """The first rule from `first` on that matches the row."""
    for earlier in regions.overlapping(number):
        guard = regions.guards[earlier]
        if earlier >= first and matches(guard, encode_row(variables_in([guard]), row)):
            return earlier
    return None


def _contradiction(symbols: SymbolTable, rule: Rule, search: Search) -> Diagnostic:
    clashing: list[Expression] = list(conjuncts(rule.condition))
    for part in clashing[:_MOST_PARTS_TRIED]:
        others = [other for other in clashing if other is not part]
        if row_matching(symbols.guard(conjunction(others)), search).possible is False:
            clashing = others
    parts = listing([f"`{print_expression(part)}`" for part in clashing])
    if len(clashing) == 1:
        cause, fix = f"{parts} is never true", "Correct the condition, or delete the rule."
    else:
        cause, fix = f"{parts} contradict each other", "Correct one of them, or join them by `or`."
    message = f"No row can match {title(rule)}: {cause}."
    return error("contradiction", message, span_of(clashing[-1]) or rule.span, fix)
