from dataclasses import replace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rulebook
from rulebook.ir.named_labels import with_text_labels
from rulebook.ir.schema import Kind
from rulebook.language.printer import print_model
from rulebook.language.validation import Validator
from rulebook.logic.check.run import read_model
from rulebook.logic.diff.compare import diff_models
from tests import oracle
from tests.logic.books import HEAD, all_rows, book, outcome_of, pigeonholes, random_tree
from tests.strategies import Maker


def with_edit(seed, computed, is_ensemble=False):
    """A random file, and the same with other stand-ins and labels, or other overrides."""
    maker = Maker(seed, computed)
    old = maker.model(is_ensemble)
    if maker.chance(0.3):
        return old, replace(old, overrides=maker.rules(1, "o", maker.classes))
    first, *others = old.inputs
    if maker.chance(0.3) and not is_ensemble:
        rules = tuple(maker.random.sample(old.body.rules, len(old.body.rules)))
        return old, replace(old, body=replace(old.body, rules=rules))
    if not first.labels:
        return old, replace(old, inputs=(maker.input(first.name, first.kind), *others))
    extra = "new" if isinstance(first.labels[0], str) else 55
    edited = replace(
        first,
        labels=first.labels if first.kind is Kind.ORDERED else (extra, *first.labels[::-1]),
        spellings=first.spellings[: maker.pick([0, 1])],
        missing_codes=first.missing_codes[: maker.pick([0, 1])],
        missing_as=maker.pick([None, first.missing_as, *first.labels]),
        other_as=maker.pick([None, first.other_as, *first.labels]),
    )
    return old, replace(old, inputs=(edited, *others))


@settings(max_examples=250)
@given(st.integers(0, 2**32), st.booleans(), st.sampled_from([False, False, False, True]))
def test_equivalent_exactly_when_no_row_differs(seed, computed, is_ensemble):
    old, new = with_edit(seed, computed, is_ensemble)
    old, new = map(with_text_labels, (old, new))
    assume(not Validator(new).errors)
    difference = diff_models(old, new)
    assert difference.equivalent is not None or computed or is_ensemble
    assert (difference.equivalent is False) == bool(difference.changes)
    for change in difference.changes:
        for side, model in ((change.old, old), (change.new, new)):
            assert oracle.decide(model, change.example)[1] == side.rule
        assert outcome_of(old, change.example) != outcome_of(new, change.example)
    for row in all_rows(old, new)[0][:400] if difference.same_decisions else ():
        before, after = outcome_of(old, row), outcome_of(new, row)
        assert before == after if difference.equivalent else before[0] == after[0]


@pytest.mark.parametrize("seed", range(8))
def test_the_regions_in_words_hold_just_the_rows_that_differ(seed):
    old, new = random_tree(seed, 5), random_tree(seed + 100, 5)
    changes = diff_models(old, new, max_regions=100).changes
    head = print_model(old).split("rules partition")[0]
    regions = book(
        "".join(f'if {change.where} then "a"\n' for change in changes) + 'else "b"', head
    )
    for row in all_rows(old, new)[0][::7]:
        differs = outcome_of(old, row) != outcome_of(new, row)
        assert differs == (oracle.decide(regions, row)[0] == "a")


def test_a_moved_cut_is_one_region():
    old, new = (book(f'rule r: if x > {cut} and h = "p" then "a"\nelse "b"') for cut in (100, 120))
    assert str(diff_models(old, new)).splitlines()[2:] == [
        'Where x > 100 and x <= 120 and h = "p"',
        '  old: "a", by r',
        '  new: "b", by else',
        '  example: x = 120, h = "p"',
    ]


@pytest.mark.parametrize(
    ("old", "new", "rows"),
    [
        ('one of ("p", "q")', 'one of ("q", "r", "p")', []),
        ('one of ("p", "q")', 'one of ("p", "q"), "P" as "p"', ["P"]),
        ('one of ("p", "q"), other as "p"', 'one of ("p", "q", "r"), other as "p"', ["r"]),
        ('one of ("p", "q")', 'ordered ("p", "q"), missing as "p"', [None]),
        ('one of ("p", "q"), missing as "q"', 'one of ("p", "q"), other as "q"', []),
    ],
)
def test_declarations_count_by_what_they_do(old, new, rows):
    head = "rulebook 1\npredict y: number\ninput h: "
    books = (book('\nif h = "p" then 1\nelse 0', head + declared) for declared in (old, new))
    difference = diff_models(*books)
    assert [change.example["h"] for change in difference.changes] == rows
    assert difference.equivalent == (not rows)


def test_numbers_compare_with_numeric_labels_but_not_with_text():
    def one(kind, test):
        return read_model(f"rulebook 1 predict y: number input k: {kind} if k {test} then 1 else 0")

    labelled = one("one of (1, 2)", "= 2")
    assert diff_models(labelled, one("number", "= 2")).equivalent
    assert diff_models(labelled, one("number", ">= 2")).changes[0].example["k"] > 2
    assert diff_models(labelled, one('one of ("2")', '= "2"')).equivalent is None


def test_shares_and_reasons_count_but_names_and_class_order_do_not():
    old = book('rule r: if x > 1 then "a" ("a": 0.75, "b": 0.25)\nelse "b"')
    reordered = HEAD.replace('"a", "b", "c"', '"c", "b", "a"')
    assert diff_models(
        old, book('if x > 1 then "a" ("b": 0.25, "a": 0.75) else "b"', reordered)
    ).equivalent
    for outcome in ('"a" ("a": 0.7, "b": 0.3)', '"a" ("a": 0.75, "b": 0.25) because "why"'):
        new = book(f'if x > 1 then {outcome}\nelse "b"')
        difference = diff_models(old, new)
        assert (difference.equivalent, difference.same_decisions) == (False, True)
        assert diff_models(old, new, decisions=True).equivalent


CARD = """scorecard base 470, odds 50 at 600, doubling every 20
points x because "Low" code "X1":
  if x <= 1 then 0
  else 40
points z:
  if z <= 1 then 0
  else 9
"""
DECIDE = 'decide d: one of ("no", "yes")\nif predicted.points < 500 then "no"\nelse "yes"\n'


@pytest.mark.parametrize("beneath", ["", DECIDE])
@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("Low", "Small", False),
        ("X1", "X2", False),
        ("points z", "points other", False),  # its name is its reason
        ("points x", "points other", True),
    ],
)
def test_the_reasons_of_a_scorecard_count(old, new, is_same, beneath):
    head = HEAD.replace(', "c"', "").replace("input x", 'outcome y = "a"\ninput x')
    card = CARD + beneath
    cards = book(card, head), book(card.replace(old, new), head)
    found = diff_models(*cards)
    assert (found.equivalent, found.same_decisions) == (is_same, True)
    assert ("Reasons that changed" in str(found)) != is_same
    assert diff_models(*cards, decisions=True).equivalent


def test_the_json_of_a_change_has_its_codes():
    found = diff_models(*(book(f'else "a" because "Why" code "{code}"') for code in "AB"))
    (region,) = found.as_json()["regions"]
    assert (region["old"]["code"], region["new"]["code"]) == ("A", "B")


def test_a_computed_let_is_the_same_only_if_it_reads_the_same():
    body = 'let {0} = {1}\nif {0} > 2 then "a"\nelse "b"'
    old = book(body.format("ratio", "x / z"))
    assert diff_models(old, book(body.format("renamed", "x / z"))).equivalent
    assert diff_models(old, book(body.format("ratio", "x / z * 1"))).equivalent is None
    new = book(body.format("ratio", "x / z"), HEAD.replace("missing as 3", "missing as 30"))
    assert diff_models(old, new).changes[0].example["z"] is None


def test_a_case_too_hard_is_unknown_and_never_a_proof():
    old = pigeonholes(9)
    new = replace(old, body=replace(old.body, otherwise=old.body.rules[0]))
    assert "unknown" in str(difference := diff_models(old, new, decisions=True))
    assert difference.equivalent is None


def test_a_long_list_of_regions_is_cut_short_with_decisions_first():
    difference = diff_models(random_tree(1, 30), random_tree(2, 30), max_regions=5)
    assert difference.has_more
    assert [change.flips for change in difference.changes] == [True] * 5


def test_between_scorecards_the_points_come_first_and_probabilities_are_short():
    text = (
        'rulebook 1\npredict y: one of ("bad", "good")\noutcome y = "bad"\ninput x: number\n'
        "scorecard base 600, odds 50 at 600, doubling every 20\n"
        "points x:\nif x > 1 then {}\nelse 0\n"
    )
    shown = str(diff_models(*(rulebook.parse(text.format(n)).model for n in (0, 20))))
    verdict, moved, *_ = shown.split("\n\n")
    assert verdict.startswith("The rule files differ") and moved.startswith("Points that moved")
    assert '("bad": 0.019608, "good": 0.98039)' in shown
