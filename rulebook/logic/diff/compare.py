"""Whether two books agree on every possible row and, if not, where they part."""

from __future__ import annotations

import random
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from rulebook.compile.row import RowScorer
from rulebook.display import listing
from rulebook.edit.flatten import flattened
from rulebook.edit.naming import print_guard, rule_title
from rulebook.ir.evaluation import Row
from rulebook.ir.guards import ALWAYS, Guard, all_of
from rulebook.ir.model import Model
from rulebook.ir.rules import Ensemble, Outcome, Rule
from rulebook.language.literals import print_name
from rulebook.language.printer import print_input
from rulebook.logic.diff.bands import changed_reasons, moved_points
from rulebook.logic.diff.result import Change, Difference, Side
from rulebook.memory import bulk_allocation
from rulebook.solver.align import JointSpace, bare
from rulebook.solver.boxes import guard_of
from rulebook.solver.budget import OutOfBudgetError
from rulebook.solver.equivalence import Clash, GuardList, ListPair
from rulebook.solver.outcomes import decision_of, member_results, result_of
from rulebook.solver.regions import Regions
from rulebook.solver.search import Search
from rulebook.solver.witness import UNKNOWN, find_row

MAX_REGIONS = 20
_ROWS_TRIED = 300  # on an ensemble
_EXAMPLES_SHOWN = 3
_LISTS_MIXED = 30


def diff_models(
    old: Model, new: Model, decisions: bool = False, max_regions: int = MAX_REGIONS
) -> Difference:
    """With `decisions`, probabilities and reasons are left out of the comparison."""
    found = _diff_answers(old, new, decisions, max_regions)
    notes = [] if decisions else changed_reasons(old, new, by_place=bool(found.equivalent))
    return replace(found, equivalent=False, notes=(*found.notes, *notes)) if notes else found


def _diff_answers(old: Model, new: Model, decisions: bool, max_regions: int) -> Difference:
    """All but the reasons of a scorecard's parts, on which no answer depends."""
    if old.strategy or new.strategy:
        return _diff_strategies(old, new, decisions, max_regions)
    with bulk_allocation():
        space = JointSpace(old, new)
        if space.clashes:
            names = listing([print_name(name) for name in space.clashes])
            cause = f"No value of {names} is of the kind that both rule files declare."
            found = Difference(None, None, notes=(cause,))
        elif old.rule_list and new.rule_list:
            found = _ListDiff(old, new, space).run(decisions, max_regions)
        else:
            found = _EnsembleDiff(old, new, space).run(decisions, max_regions)
    return replace(
        found, notes=(*found.notes, *_declaration_notes(old, new), *moved_points(old, new))
    )


def _diff_strategies(old: Model, new: Model, decisions: bool, max_regions: int) -> Difference:
    """The decision is the action.

    Under two strategies, the prediction counts like a probability.
    """
    before = _diff_answers(old.predicting, new.predicting, False, max_regions)
    flat_old, flat_new = flattened(old), flattened(new)
    if flat_old and flat_new:
        found = _diff_answers(flat_old.model, flat_new.model, decisions, max_regions)
    else:
        found = _diff_beneath_ensembles(old, new, before, decisions, max_regions)
    found = replace(found, notes=(*found.notes, *moved_points(old, new)))
    if decisions or before.equivalent or not (old.strategy and new.strategy):
        return found
    word = "differ" if before.equivalent is False else "may differ"
    return replace(
        found,
        equivalent=False if False in (found.equivalent, before.equivalent) else None,
        changes=found.changes or before.changes,
        notes=(*found.notes, f"The predictions {word}."),
    )


def _diff_beneath_ensembles(
    old: Model, new: Model, before: Difference, decisions: bool, max_regions: int
) -> Difference:
    """Regions may speak of predictions that no row gets, so only a real row shows a difference."""
    after = Difference(None, None)
    is_read_alike = old.event_class == new.event_class and old.rule_names == new.rule_names
    if before.equivalent and is_read_alike and old.strategy and new.strategy:
        after = _diff_answers(old.final, new.final, decisions, max_regions)
        if after.equivalent:
            return after
    space = JointSpace(old, new)
    if space.clashes:
        return Difference(None, None, notes=before.notes)
    trial = _EnsembleDiff(old, new, space)
    suspects = (change.example for change in (*before.changes, *after.changes))
    found = trial.examples(chain(suspects, trial.mixed_rows()), decisions, max_regions)
    regions = (
        f"Where {change.where}, {change.old} becomes {change.new}." for change in after.changes
    )
    same_decisions = after.same_decisions or found.same_decisions
    return replace(found, same_decisions=same_decisions, notes=(*found.notes, *regions))


def _declaration_notes(old: Model, new: Model) -> Iterator[str]:
    if (old.target.name, old.target.kind) != (new.target.name, new.target.kind):
        before, after = (f"{print_name(m.target.name)}: {m.target.kind}" for m in (old, new))
        yield f"The old rule file predicts `{before}`, the new one `{after}`."
    elif old.target.classes != new.target.classes:
        yield "The rule files list different classes, or list them in another order."
    declared = {one.name: one for one in old.used_inputs}
    for one in new.used_inputs:
        if one.name not in declared:
            yield f"Only the new rule file needs the input {print_name(one.name)}."
        elif bare(one) != bare(was := declared[one.name]):
            yield f"A declaration changed.\n  old: {print_input(was)}\n  new: {print_input(one)}"


class _Diff:
    def __init__(self, old: Model, new: Model, space: JointSpace) -> None:
        self._old, self._new, self._space = old, new, space
        self._search = Search()

    def _guards(self, model: Model, *lists: Sequence[Rule]) -> list[Guard]:
        return [self._space.guard(model.symbols.guard(rule.condition)) for rule in chain(*lists)]

    def _whole_row(self, row: Row) -> Row:
        return {name: row.get(name) for name in self._space.inputs}


class _ListDiff(_Diff):
    def run(self, decisions: bool, max_regions: int) -> Difference:
        old, new = (self._guards(m, m.overrides, m.lists[0].rules) for m in (self._old, self._new))
        room = max_regions + 1
        changes, doubts = self._changes(old, new, room, flips=True)
        same_decisions = equivalent = _verdict(changes, doubts)
        if not decisions and len(changes) < room:
            others, more_doubts = self._changes(old, new, room - len(changes), flips=False)
            changes, doubts = changes + others, doubts + more_doubts
            equivalent = _verdict(changes, doubts)
        notes: tuple[str, ...] = ()
        if doubts:
            names = listing([rule_title(name) for name in dict.fromkeys(doubts)])
            notes = (
                f"It is unknown whether other rows of these old rules change: {names}. "
                "The work limit or arithmetic on inputs stood in the way.",
            )
        has_more = len(changes) > max_regions
        return Difference(equivalent, same_decisions, tuple(changes[:max_regions]), has_more, notes)

    def _changes(
        self, old_guards: list[Guard], new_guards: list[Guard], most: int, flips: bool
    ) -> tuple[list[Change], list[str]]:
        """Changes that do, or do not, flip the decision; and the old rules left in doubt."""
        changes: list[Change] = []
        doubts: list[str] = []
        old = GuardList(old_guards, _results(self._old, decisions=flips))
        new = GuardList(new_guards, _results(self._new, decisions=flips))
        if old == new:
            return changes, doubts
        names, outcomes = self._old.rule_names, (self._old.outcomes, self._new.outcomes)
        try:
            pair = ListPair(old, new, self._search)
        except OutOfBudgetError:
            return changes, names
        for clash in pair.clashes():
            if isinstance(clash, int):
                doubts.append(names[clash])
                continue
            before, after = outcomes[0][clash.old_rule], outcomes[1][clash.new_rule]
            if flips != (decision_of(before) != decision_of(after)):
                continue
            possible, row = find_row(clash.region)
            if possible is None:
                doubts.append(names[clash.old_rule])
            elif row is not None:
                changes.append(self._change(pair, clash, row))
                if len(changes) == most:
                    break
        return changes, doubts

    def _change(self, pair: ListPair, clash: Clash, row: Row) -> Change:
        sides = []
        books, rules = (self._old, self._new), (clash.old_rule, clash.new_rule)
        for model, rule, earlier in zip(books, rules, pair.exceptions(clash.region), strict=True):
            unless = tuple(
                dict.fromkeys(model.rule_names[other] for other in earlier if other != rule)
            )
            sides.append(Side(model.rule_names[rule], model.outcomes[rule], model.target, unless))
        where = all_of([guard_of(clash.region.box), *clash.region.choices])
        words = "the inputs are anything" if where == ALWAYS else print_guard(where)
        return Change(sides[0], sides[1], words, self._whole_row(row), where)


def _results(model: Model, decisions: bool) -> list[Hashable]:
    classes = model.target.classes
    return [decision_of(o) if decisions else result_of(o, classes) for o in model.outcomes]


def _verdict(changes: list[Change], doubts: list[str]) -> bool | None:
    return False if changes else None if doubts else True


class _EnsembleDiff(_Diff):
    """Equivalent if all parts are. Otherwise rows on which parts differ are tried on the whole."""

    def run(self, decisions: bool, max_regions: int) -> Difference:
        rows = self._rows_where_parts_differ(decisions)
        first = list(islice(rows, 1))
        if not first and self._same_frame():
            return Difference(True, True)
        candidates = chain([{}], first, islice(rows, _ROWS_TRIED), self._rows_of_first_lists())
        return self.examples(chain(candidates, self.mixed_rows()), decisions, max_regions)

    def examples(self, rows: Iterable[Row], decisions: bool, max_regions: int) -> Difference:
        found = {str(change): change for change in map(self._tried, rows) if change}
        changes = [change for change in found.values() if change.flips or not decisions]
        changes.sort(key=lambda change: not change.flips)
        same_decisions = False if changes and changes[0].flips else None
        note = "Where an ensemble differs, only examples can be given."
        examples = tuple(changes[: min(max_regions, _EXAMPLES_SHOWN)])
        return Difference(False if changes else None, same_decisions, examples, notes=(note,))

    def _same_frame(self) -> bool:
        """Whether equal additions from equal members must give equal answers."""
        frames = [
            (
                body.combine,
                body.link,
                body.start,
                body.scale,
                [m.weight for m in body.members],
                repr(classes),
            )
            for body, classes in ((m.body, m.target.classes) for m in (self._old, self._new))
            if isinstance(body, Ensemble)
        ]
        return len(frames) == 2 and frames[0] == frames[1]

    def _parts(self, model: Model, decisions: bool) -> Iterator[GuardList]:
        classes, body = model.target.classes, model.body
        results = _results(model, decisions)[: len(model.overrides)]
        yield GuardList(self._guards(model, model.overrides), [*results, None])
        if isinstance(body, Ensemble):
            for member in body.members:
                guards = self._guards(model, member.body.rules)
                yield GuardList(guards, member_results(body, member, classes))

    def _rows_where_parts_differ(self, decisions: bool) -> Iterator[Row]:
        """The empty row stands in where a difference could be neither shown nor ruled out."""
        parts = (self._parts(model, decisions) for model in (self._old, self._new))
        for old, new in zip(*parts, strict=False):
            try:
                for clash in () if old == new else ListPair(old, new, self._search).clashes():
                    answer = UNKNOWN if isinstance(clash, int) else find_row(clash.region)
                    if answer.possible is not False:
                        yield answer.row or {}
            except OutOfBudgetError:
                yield {}

    def _rows_of_first_lists(self) -> Iterator[Row]:
        for model in (self._old, self._new):
            regions = Regions(model, search=self._search)
            for rule in range(min(len(regions.rules) + 1, _ROWS_TRIED)):
                yield regions.reaching(rule).row or {}

    def mixed_rows(self) -> Iterator[Row]:
        """Rows that each reach a random rule of several lists, for a sum to come out anywhere."""
        pick, lists = random.Random(0), []
        for stage in (*self._old.stages, *self._new.stages):
            for listed in stage.lists[:_LISTS_MIXED]:
                regions = Regions(stage, listed, self._search)
                rules = range(len(stage.overrides), min(len(regions.rules) + 1, _LISTS_MIXED))
                lists.append([regions.reaching(rule).row or {} for rule in rules] or [{}])
        for _ in range(_ROWS_TRIED):
            parts = (pick.choice(rows) for rows in pick.sample(lists, len(lists)))
            yield {name: value for part in parts for name, value in part.items()}

    def _tried(self, row: Row) -> Change | None:
        sides = []
        for model in (self._old, self._new):
            given = model.view(RowScorer).decide(self._whole_row(row)).final
            outcome = Outcome(given.value, given.shares, given.reason, given.reason_code)
            sides.append(Side(given.rule, outcome, model.final.target))
        old, new = sides
        return (
            None if _rounded(old) == _rounded(new) else Change(old, new, None, self._whole_row(row))
        )


def _rounded(side: Side) -> Hashable:
    """An outcome without the last digits, which depend on the order of a sum."""
    value, shares = side.outcome.value, side.outcome.shares
    if not side.target.classes:
        value = float(f"{value:.12g}")
    shares = shares and tuple(round(share, 12) for share in shares)
    return result_of(replace(side.outcome, value=value, shares=shares), side.target.classes)
