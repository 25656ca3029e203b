import math
import operator

from hypothesis import given
from hypothesis import strategies as st

from rulebook.ir.conditions import conjunction
from rulebook.ir.guards import atom
from rulebook.ir.phrasing import phrase
from rulebook.ir.schema import Input, Kind
from rulebook.ir.semantics import SymbolTable, through_stand_ins
from rulebook.ir.valuesets import ValueSet

CUTS = [-math.inf, -1.0, -5e-324, 0.0, math.nextafter(1, 0), 1.0, 2.5]
PROBES = [math.nan, math.inf, -0.0, *CUTS, *(math.nextafter(cut, math.inf) for cut in CUTS)]


def sets_over(cuts):
    chosen = st.sets(st.sampled_from(cuts)).map(lambda found: tuple(sorted(found)))
    return st.builds(ValueSet, st.booleans(), chosen, st.booleans())


def members(values):
    return {index for index, probe in enumerate(PROBES) if values.holds(probe)}


@given(sets_over(CUTS), sets_over(CUTS))
def test_the_algebra_is_that_of_python_sets(first, second):
    for combine in (operator.and_, operator.or_, operator.sub):
        assert members(combine(first, second)) == combine(members(first), members(second))
    assert members(~first) == set(range(len(PROBES))) - members(first)
    assert (first == second) == (members(first) == members(second))


@given(st.sets(st.integers(0, 5)))
def test_codes_come_back(codes):
    assert ValueSet.of_codes(codes, 6).codes(6) == sorted(codes)


@st.composite
def inputs_with_sets(draw):
    kind = draw(st.sampled_from(Kind))
    labels = tuple("abcdef") if kind.has_labels else ()
    cuts = {Kind.NUMBER: CUTS, Kind.BOOLEAN: [0.0]}.get(kind, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0])
    stand_ins = st.sampled_from([None, Input("x", kind, labels).decode(1.0)])
    declared = Input("x", kind, labels, (), draw(stand_ins), draw(stand_ins) if labels else None)
    values = draw(sets_over(cuts))
    return declared, through_stand_ins(declared, values).with_missing(values.missing)


@given(inputs_with_sets())
def test_a_phrased_set_means_that_set(case):
    declared, values = case
    symbols = SymbolTable([declared])
    guard = symbols.guard(conjunction(phrase(declared, values)))
    assert guard == atom(symbols.variables[0], values)
