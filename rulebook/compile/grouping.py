"""Two questions about value sets that planning asks."""

from __future__ import annotations

import math
from itertools import pairwise

from rulebook.ir.schema import Input
from rulebook.ir.valuesets import EVERYTHING, ValueSet


def overlapping_groups(sets: list[ValueSet]) -> list[list[ValueSet]]:
    """The sets grouped so that no two groups share a value, in order of first appearance."""
    leader = list(range(len(sets)))

    def find(member: int) -> int:
        while leader[member] != member:
            leader[member] = leader[leader[member]]
            member = leader[member]
        return member

    stretches = sorted(
        (above is not None, above or 0.0, math.inf if up_to is None else up_to, member)
        for member, values in enumerate(sets)
        for above, up_to in values.intervals()
    )
    reach, holder = -math.inf, None
    for is_bounded, above, up_to, member in stretches:
        if holder is not None and (not is_bounded or above < reach):
            leader[find(member)] = find(holder)
        reach, holder = max(reach, up_to), member
    with_missing = [member for member, values in enumerate(sets) if values.missing]
    for member in with_missing[1:]:
        leader[find(member)] = find(with_missing[0])
    groups: dict[int, list[ValueSet]] = {}
    for member, values in enumerate(sets):
        groups.setdefault(find(member), []).append(values)
    return list(groups.values())


def plainest_within(values: ValueSet, reaching: ValueSet, declared: Input) -> ValueSet:
    """The simplest set that agrees with `values` on the values that can reach this point."""
    if reaching == EVERYTHING:
        return values
    inside, outside = values & reaching, reaching - values
    if declared.labels:
        fewer_inside = len(inside.codes(declared.n_codes)) <= len(outside.codes(declared.n_codes))
        plain = inside if fewer_inside else ~outside
    else:
        stretches = sorted(
            (math.inf if up_to is None else up_to, is_inside)
            for is_inside, part in ((True, inside), (False, outside))
            for _, up_to in part.intervals()
        )
        pairs = pairwise(stretches)
        cuts = tuple(up_to for (up_to, side), (_, next_side) in pairs if side != next_side)
        plain = ValueSet(bool(stretches) and stretches[0][1], cuts)
    return plain.with_missing(values.missing) if reaching.missing else plain.as_compared(declared)
