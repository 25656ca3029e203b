"""Holding a list to the line `rules partition`: exactly one rule matches each row."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from rulebook.compile.plan import Cases, Plan, plan_rules
from rulebook.ir.evaluation import Row, encode_row, matches
from rulebook.ir.guards import Guard
from rulebook.ir.model import Model
from rulebook.ir.rules import RuleList
from rulebook.language.diagnostics import Diagnostic, Severity
from rulebook.logic.check.blame import Blame
from rulebook.solver.boxes import Block
from rulebook.solver.budget import OutOfBudgetError
from rulebook.solver.definitions import variables_in
from rulebook.solver.index import TermIndex, members
from rulebook.solver.regions import blocks_of
from rulebook.solver.search import Search
from rulebook.solver.witness import find_row, row_in

_FEW_BLOCKS = 200
_MOST_EXAMPLES = 40  # of gaps, and of overlaps; many show the same edit


def partition_findings(model: Model) -> tuple[Diagnostic, ...]:
    """An error for each gap and overlap, or a warning if the claim could not be settled."""
    listed = model.body
    if not isinstance(listed, RuleList) or listed.partition is None:
        return ()
    guards = [model.symbols.guard(rule.condition) for rule in listed.rules]
    search = Search()
    rows: list[Row | None] = []
    try:
        blocks = _blocks(model, listed, guards, search)
        index = TermIndex(block.guard for block in blocks)
        for flaws in (_overlaps, _gaps):
            rows += islice(flaws(index, search), _MOST_EXAMPLES)
    except OutOfBudgetError:
        rows.append(None)
    if found := [row for row in rows if row is not None]:
        return tuple(_explained(model, listed, guards, found))
    if not rows:
        return ()
    message = "It is unknown whether exactly one rule matches each row; the first match decides."
    fix = "Drop this line, or compare each computed value by one `let` name throughout."
    return (Diagnostic(Severity.WARNING, "unknown", message, listed.partition.span, fix),)


def _blocks(model: Model, listed: RuleList, guards: list[Guard], search: Search) -> list[Block]:
    blocks = blocks_of(enumerate(guards), search)
    if len(blocks) <= _FEW_BLOCKS:
        return blocks
    # Someone may have sorted the rules. Put them back in the order of their tree.
    order = dict.fromkeys([*_leaves(plan_rules(listed.rules, model.symbols)), *range(len(guards))])
    return blocks_of(((i, guards[i]) for i in order if i < len(guards)), search)


def _leaves(plan: Plan) -> Iterator[int]:
    pending = [plan]
    while pending:
        if isinstance(plan := pending.pop(), Cases):
            pending += [plan.otherwise, *(inner for _, inner in reversed(plan.cases))]
        else:
            yield plan


def _overlaps(index: TermIndex, search: Search) -> Iterator[Row | None]:
    """Rows that two blocks match; None where that could not be settled."""
    for term, owner in zip(index.terms, index.owners, strict=True):
        region = search.region(index).enter(term)
        if not region.settle():
            continue
        for other in members(region.touched & index.between(0, owner)):
            answer = find_row(region.copy().enter(index.terms[other]))
            if answer.possible is not False:
                yield answer.row


def _gaps(index: TermIndex, search: Search) -> Iterator[Row | None]:
    return map(row_in, search.region(index, 20 * len(index.terms)).forbid(index.everything).boxes())


def _explained(
    model: Model, listed: RuleList, guards: list[Guard], rows: list[Row]
) -> list[Diagnostic]:
    """One error per edit that the rows point to."""
    variables = variables_in(guards)
    blame = Blame(model, listed, guards)
    found = []
    for row in rows:
        positions = encode_row(variables, row)
        if not blame.has_explained(positions):
            matching = [i for i, guard in enumerate(guards) if matches(guard, positions)]
            found.append(blame.explain(row, positions, matching))
    return found
