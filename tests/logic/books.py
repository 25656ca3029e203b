"""Rule files for the tests of logic, and brute force to hold the answers against."""

import itertools
import random
from dataclasses import replace

from rulebook.ir.conditions import conjunction
from rulebook.ir.model import Model
from rulebook.ir.phrasing import phrase
from rulebook.ir.rules import Else, Outcome, Partition, Rule, RuleList
from rulebook.ir.schema import Input, Kind, Target, TargetKind
from rulebook.ir.valuesets import EVERYTHING, ValueSet
from rulebook.language.printer import print_model
from rulebook.logic.check.run import read_model
from tests import oracle
from tests.strategies import boundary_rows

HEAD = """rulebook 1
predict y: one of ("a", "b", "c")
input x: number
input z: number, missing as 3
input h: one of ("p", "q", "r")
"""
EVERY_ROW = 3000  # a random file with more boundary rows than this is only sampled


def book(body, head=HEAD):
    return read_model(head + body)


def outcome_of(model, row):
    """The decision, each class's probability and the reason, by the oracle."""
    value, _, shares, reason = oracle.decide(model, row)
    return value, shares and dict(zip(model.target.classes, shares, strict=True)), reason


def all_rows(*models):
    """Boundary rows, and whether they are all there are."""
    rows = boundary_rows(*models, most=EVERY_ROW)
    return (rows, True) if len(rows) < EVERY_ROW else (rows[:300], False)


def random_tree(seed, leaves, n_inputs=3, n_cuts=4):
    """A partition over numbers and labels, with learned sides for blanks."""
    pick = random.Random(seed)
    inputs = [Input(f"x{i}", Kind.NUMBER) for i in range(n_inputs - 1)]
    inputs.append(Input("h", Kind.LABELS, ("p", "q", "r", "s")))
    boxes = [{}]
    for _ in range(20 * leaves):
        if len(boxes) == leaves:
            break
        at, declared = pick.randrange(len(boxes)), pick.choice(inputs)
        if declared.labels:
            left = ValueSet.of_codes(pick.sample(range(5), 2), 5, pick.random() < 0.5)
        else:
            left = ValueSet(True, (float(pick.randrange(n_cuts)),), pick.random() < 0.5)
        reaching = boxes[at].get(declared, EVERYTHING)
        if not (reaching & left).is_empty and not (reaching - left).is_empty:
            boxes[at : at + 1] = [boxes[at] | {declared: reaching & s} for s in (left, ~left)]
    outcomes = [Outcome("a", (1.0, 0.0)), Outcome("a", (0.75, 0.25)), Outcome("b", (0.0, 1.0))]
    conditions = (itertools.chain(*itertools.starmap(phrase, box.items())) for box in boxes)
    rules = tuple(
        Rule(f"r{i}", conjunction(list(parts)), pick.choice(outcomes))
        for i, parts in enumerate(conditions, 1)
    )
    target = Target("y", TargetKind.CLASS, ("a", "b"))
    return Model(target, tuple(inputs), RuleList(rules, Else(outcomes[0]), Partition()))


def with_rules(model, rules):
    """The model with other rules, as if read from a file."""
    return read_model(print_model(replace(model, body=replace(model.body, rules=tuple(rules)))))


def pigeonholes(holes):
    """One more input than labels, and a rule for each clash: hard to prove that none is left."""
    labels = ", ".join(map(str, range(holes)))
    inputs = range(holes + 1)
    head = "rulebook 1\npredict y: number\n" + "".join(
        f"input p{i}: one of ({labels}), missing as 0, other as 0\n" for i in inputs
    )
    pairs = itertools.product(itertools.combinations(inputs, 2), range(holes))
    rules = (f"if p{i} = {hole} and p{j} = {hole} then 1\n" for (i, j), hole in pairs)
    return book("".join(rules) + "else 0", head)
