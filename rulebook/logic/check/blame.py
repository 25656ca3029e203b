"""Tracing a gap or an overlap in a partition to the edit behind it, and to the lines it missed."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rulebook.display import listing
from rulebook.edit.naming import located, print_guard
from rulebook.ir.conditions import conjuncts, span_of
from rulebook.ir.evaluation import EncodedValues, Row
from rulebook.ir.guards import NEVER, Atom, Guard, Variable, atoms_in
from rulebook.ir.model import Model
from rulebook.ir.rules import RuleList
from rulebook.ir.semantics import through_stand_ins
from rulebook.ir.source import Span
from rulebook.ir.valuesets import EVERYTHING, MISSING, NOTHING, ValueSet, union
from rulebook.language.diagnostics import Diagnostic, Severity
from rulebook.solver.boxes import Box, box_of, boxes_meet

_MOST_LINES = 60
_ONCE = "`move-cut` does that for you, and the nested form of `fmt` states each cut once."
_WAYS_OUT = (
    "To make an exception, write an `override`; to let the first match win, drop the line "
    "`rules partition`."
)


class _Suspect(NamedTuple):
    """A rule that would fit the others if it gained or lost these values of one variable."""

    rule: int
    variable: Variable
    values: ValueSet
    doubt: int


class Blame:
    def __init__(self, model: Model, listed: RuleList, guards: list[Guard]) -> None:
        self._symbols, self._listed = model.symbols, listed
        boxes = (self._emptied(i) if g == NEVER else box_of(g) for i, g in enumerate(guards))
        self._boxes = {i: box for i, box in enumerate(boxes) if box is not None}
        self._holders: dict[tuple[Variable, float], list[int]] = defaultdict(list)
        for rule, box in self._boxes.items():
            for variable, values in box.items():
                for cut in values.cuts:
                    self._holders[variable, cut].append(rule)
        self._explained: list[Box] = []

    def has_explained(self, positions: EncodedValues) -> bool:
        return any(not _failed(box, positions) for box in self._explained)

    def explain(self, row: Row, positions: EncodedValues, matching: list[int]) -> Diagnostic:
        """The error for a row that no rule matches, or several."""
        rules = self._listed.rules
        if matching:
            culprits = self._most_overlapping(matching)
            suspects = [s for rule in culprits for s in self._too_wide(rule, positions)]
            names = listing([located(rules[i]) for i in matching])
            code, message = "overlap", f"These rules overlap, against `rules partition`: {names}."
            span = rules[culprits[-1] if culprits else matching[-1]].span
            self._explained += (self._boxes[rule] for rule in culprits if not suspects)
        else:
            suspects = list(self._too_narrow(positions))
            code, message = "gap", "There is a gap, against `rules partition`: no rule matches."
            span = self._listed.partition.span if self._listed.partition else None
        fix = f"Change the rules so that exactly one matches. {_WAYS_OUT}"
        if suspects:
            suspect = min(suspects, key=lambda s: (s.doubt, self._commonness(s)))
            self._explained.append({suspect.variable: suspect.values})
            message += f" {self._other_lines(suspect)}"
            span = self._place(suspect.rule, suspect.variable, self._cuts_of(suspect))
            fix = f"Make the same change on all of these lines. {_ONCE} {_WAYS_OUT}"
        return Diagnostic(Severity.ERROR, code, message, span, fix, row)

    def _emptied(self, rule: int) -> Box | None:
        """The box of a rule whose cuts have crossed, with no values left for that variable."""
        box: Box = {}
        for part in conjuncts(self._listed.rules[rule].condition):
            for variable, values in (box_of(self._symbols.guard(part)) or {}).items():
                box[variable] = box.get(variable, EVERYTHING) & values
        return box if NOTHING in box.values() else None

    def _meeting(self, box: Box) -> list[int]:
        return [rule for rule, other in self._boxes.items() if boxes_meet(box, other)]

    def _most_overlapping(self, matching: list[int]) -> list[int]:
        counts = {i: len(self._meeting(self._boxes[i])) for i in matching[:3] if i in self._boxes}
        return [rule for rule, count in counts.items() if count == max(counts.values())]

    def _too_wide(self, rule: int, positions: EncodedValues) -> list[_Suspect]:
        """A widened rule overlaps others only at one end of one variable."""
        box = self._boxes[rule]
        others = [self._boxes[other] for other in self._meeting(box) if other != rule]
        shared = {
            variable: values
            for variable in dict.fromkeys(v for one in (box, *others) for v in one)
            if (values := _shared(variable, box, others)) != box.get(variable, EVERYTHING)
        }
        return [
            _Suspect(rule, variable, _around(variable, values, positions), len(shared))
            for variable, values in shared.items()
        ]

    def _too_narrow(self, positions: EncodedValues) -> Iterator[_Suspect]:
        """A narrowed rule misses the row by one variable, and has room to grow back."""
        near: dict[Variable, list[int]] = defaultdict(list)
        for rule, box in self._boxes.items():
            if len(failed := _failed(box, positions)) == 1:
                near[failed[0]].append(rule)
        for variable, rules in near.items():
            taken = union(self._boxes[rule][variable] for rule in rules)
            hole = _around(variable, ~taken, positions)
            ends = set(hole.cuts) if _is_range(variable, hole) else set()
            emptied = [r for r in rules if self._boxes[r][variable].is_empty]
            beside = [r for r in rules if not ends or ends & set(self._boxes[r][variable].cuts)]
            for rule in (emptied + beside)[:4]:
                is_blocked = bool(self._meeting(self._boxes[rule] | {variable: hole}))
                yield _Suspect(rule, variable, hole, is_blocked - (rule in emptied))

    def _cuts_of(self, suspect: _Suspect) -> list[float]:
        """The ends of the disputed range that the suspect holds."""
        if not _is_range(suspect.variable, suspect.values):
            return []
        held = self._boxes[suspect.rule].get(suspect.variable, EVERYTHING).cuts
        return [cut for cut in suspect.values.cuts if cut in held]

    def _commonness(self, suspect: _Suspect) -> float:
        """An edit makes a cut that few other rules hold."""
        counts = (len(self._holders[suspect.variable, cut]) for cut in self._cuts_of(suspect))
        return min(counts, default=math.inf)

    def _other_lines(self, suspect: _Suspect) -> str:
        variable = suspect.variable
        if not _is_range(variable, suspect.values):
            testing = [rule for rule, box in self._boxes.items() if variable in box]
            disputed = print_guard(Atom(variable, suspect.values))
            lines = self._lines(testing, variable, [])
            return f"The rules disagree on `{disputed}`, which is tested in {lines}."
        own = self._cuts_of(suspect)
        sentences = []
        for cut in sorted(suspect.values.cuts, key=lambda cut: cut not in own):
            below = through_stand_ins(variable.declared, ValueSet(True, (cut,)))
            lines = self._lines(self._holders[variable, cut], variable, [cut])
            sentences.append(f"The cut `{print_guard(Atom(variable, below))}` stands in {lines}.")
        return " ".join(sentences)

    def _lines(self, rules: list[int], variable: Variable, cuts: list[float]) -> str:
        named = []
        for position, rule in enumerate(rules):
            span = self._place(rule, variable, cuts) if position <= _MOST_LINES else None
            named.append(located(self._listed.rules[rule], span and span.line))
        return listing(named, _MOST_LINES)

    def _place(self, rule: int, variable: Variable, cuts: list[float]) -> Span | None:
        """Where a rule tests the variable, at one of these cuts if any are given."""
        written = self._listed.rules[rule]
        for part in conjuncts(written.condition):
            for test in atoms_in(self._symbols.guard(part)):
                if test.variable is variable and (not cuts or set(cuts) & set(test.values.cuts)):
                    return span_of(part) or written.span
        return written.span


def _failed(box: Box, positions: EncodedValues) -> list[Variable]:
    return [variable for variable, values in box.items() if not values.holds(positions[variable])]


def _shared(variable: Variable, box: Box, others: list[Box]) -> ValueSet:
    return box.get(variable, EVERYTHING) & union(one.get(variable, EVERYTHING) for one in others)


def _is_range(variable: Variable, values: ValueSet) -> bool:
    return not variable.declared.is_coded and bool(values.cuts)


def _around(variable: Variable, values: ValueSet, positions: EncodedValues) -> ValueSet:
    """The part of the set that the row is in: its range, with blanks if they stand in there."""
    if variable.declared.is_coded:
        return values
    if math.isnan(position := positions[variable]):
        position = variable.declared.encoded_missing
    for above, up_to in values.intervals():
        stretch = ValueSet(above is None, tuple(end for end in (above, up_to) if end is not None))
        if stretch.holds(position):
            return through_stand_ins(variable.declared, stretch)
    return MISSING
