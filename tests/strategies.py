"""Random rule files, and rows on and beside their boundaries.

A model is drawn from one seeded generator, which is far quicker than composing strategies.
"""

import itertools
import math
import random
from dataclasses import replace
from datetime import date, datetime, timedelta

import pandas as pd
from hypothesis import strategies as st

from rulebook.ir import conditions as c
from rulebook.ir.model import Let, Model
from rulebook.ir.named_labels import with_text_labels
from rulebook.ir.rewrite import with_outcomes
from rulebook.ir.rules import (
    Combine,
    Else,
    Ensemble,
    Link,
    Member,
    Outcome,
    Rule,
    RuleList,
    Scale,
    Strategy,
    scorecard_of,
)
from rulebook.ir.schema import Event, Input, Kind, Target, TargetKind, kind_of
from rulebook.ir.source import Comments

NAMES = ["x", "weight", "plan=gold", "and", "3rd visit", "order", 'pipe 2"', "年龄", "fee %", "a`b"]
LABELS = ["a", "baker's", "nuts, salted", "R&D <new>", "end\\", "a|b", "{{ x }}", "é", "NA", 'q"']
VALUES = {
    Kind.NUMBER: [-2.5, 0, 2e-9, 0.1, 1, 1.0000000000000002, 30, 605.975797],
    Kind.BOOLEAN: [False, True],
    Kind.DATE: [date(1969, 12, 31), date(2024, 2, 29), date(2024, 3, 1)],
    Kind.TIMESTAMP: [datetime(2024, 3, 1), datetime(2024, 3, 1, 9, 30, 0, 250000)],
}
CODES = {
    Kind.NUMBER: -9999,
    Kind.LABELS: "",
    Kind.DATE: date(1900, 1, 1),
    Kind.TIMESTAMP: datetime(1900, 1, 1),
}
SIGNS = ["<", "<=", ">", ">=", "=", "!="]


def models(computed=True, kinds=tuple(Kind)):
    """Single lists. `computed=False` leaves out arithmetic and input-to-input comparisons."""
    return st.integers(0, 2**32).map(lambda seed: Maker(seed, computed, kinds).model(False))


def ensembles(computed=True, kinds=tuple(Kind)):
    return st.integers(0, 2**32).map(lambda seed: Maker(seed, computed, kinds).model(True))


class Maker:
    def __init__(self, seed, computed=True, kinds=tuple(Kind)):
        self.random = random.Random(seed)
        self.pick, self.computed = self.random.choice, computed
        likely = [*kinds, *[k for k in kinds if k in (Kind.NUMBER, Kind.LABELS)] * 2]
        names = self.random.sample(NAMES, self.random.randint(1, 4))
        self.inputs = [self.input(name, self.pick(likely)) for name in names]
        self.lets, self.named = [], []
        self.classes = self.pick([("bad", "good"), ("a|b", "baker's", "c"), (10, 2, 1), (), ()])

    def chance(self, share):
        return self.random.random() < share

    def comments(self):
        return Comments((" why", "") * self.chance(0.1), " note" if self.chance(0.1) else None)

    def input(self, name, kind):
        labels = spellings = ()
        if kind.has_labels:
            labels = tuple(self.random.sample(LABELS if self.chance(0.8) else [1, 2, 7, 10], 3))
            if self.chance(0.3):
                spellings = (("Alias" if isinstance(labels[0], str) else 99, labels[0]),)
        missing_as = self.pick(labels or VALUES[kind]) if self.chance(0.4) else None
        other_as = self.pick(labels) if labels and self.chance(0.4) else None
        is_text = (
            kind is Kind.LABELS
            and isinstance(labels[0], str)
            and other_as is None
            and self.chance(0.4)
        )
        codes = ()
        if kind is not Kind.BOOLEAN and self.chance(0.2):
            codes = (CODES[kind_of((labels or VALUES[kind])[0])],)
        declared = Input(name, kind, labels, spellings, missing_as, other_as, self.comments())
        return replace(declared, missing_codes=codes, is_text=is_text)

    def call(self, declared):
        """A function of the input, and some values that it may take."""
        name = c.Name(declared.name)
        if declared.kind is Kind.NUMBER:
            function = self.pick(["abs", "trunc", "min", "max"])
            others = (
                () if function in ("abs", "trunc") else (self.pick([self.number(), c.Constant(1)]),)
            )
            return c.Call(function, (name, *others)), [0.1, 1, 30]
        moments = [c.Name(i.name) for i in self.inputs if i.kind in (Kind.DATE, Kind.TIMESTAMP)]
        if self.chance(0.3):
            other = self.pick([*moments, c.Constant(date(2024, 2, 29))])
            return c.Call("days", (c.Arithmetic(name, "-", other),)), [0, 1, 1.25]
        parts = {"year": [1969, 2024], "month": [2, 3, 12], "day": [1, 29], "weekday": [3, 5]}
        parts |= {"hour": [0, 9, 23]} if declared.kind is Kind.TIMESTAMP else {}
        function = self.pick(list(parts))
        return c.Call(function, (name,)), parts[function]

    def number(self):
        numbers = [c.Name(i.name) for i in self.inputs if i.kind is Kind.NUMBER]
        right = self.pick([*numbers, c.Constant(self.pick([2, 0.5, -3]))])
        return c.Arithmetic(self.pick(numbers), self.pick("+-*/"), right)

    def comparison(self):
        declared = self.pick(self.inputs)
        name, values = c.Name(declared.name), declared.labels or VALUES[declared.kind]
        sign = self.pick(SIGNS[4:] if declared.kind in (Kind.LABELS, Kind.BOOLEAN) else SIGNS)
        if self.named and self.chance(0.2):
            return self.pick(self.named)
        if (
            declared.labels
            and declared.other_as is None
            and not declared.is_text
            and self.chance(0.1)
        ):
            return c.IsUnlisted(name, self.chance(0.5))
        if self.computed and isinstance(values[0], str) and self.chance(0.15):
            pattern = self.pick(["a", "s", "%", "_", "é", "'", "\\", "un", "A"])
            return c.Matches(
                name, self.pick(["starts with", "ends with", "contains"]), c.Constant(pattern)
            )
        if self.computed and not declared.is_coded and self.chance(0.15):
            name, values = self.call(declared)
        elif self.computed and self.chance(0.15):
            alike = [
                i
                for i in self.inputs
                if i.kind is declared.kind
                and type((i.labels or [0])[0]) is type((declared.labels or [0])[0])
            ]
            if declared.kind is not Kind.NUMBER or self.chance(0.5):
                return c.Compare(
                    name,
                    self.pick(SIGNS[4:]) if declared.labels else sign,
                    c.Name(self.pick(alike).name),
                )
            name = self.number()
        if self.chance(0.15):
            return c.IsMissing(name, self.chance(0.5))
        if declared.kind not in (Kind.LABELS, Kind.BOOLEAN) and self.chance(0.1):
            ends = (c.Constant(self.pick(values)) for _ in range(2))
            return c.Between(name, *ends, self.chance(0.3))
        if self.chance(0.4 if declared.labels else 0.1):
            return c.In(
                name, tuple(map(c.Constant, self.random.sample(values, 2))), self.chance(0.5)
            )
        sides = [name, c.Constant(self.pick(values))][:: -1 if self.chance(0.1) else 1]
        return c.Compare(sides[0], sign, sides[1])

    def condition(self, depth=2):
        if depth == 0 or self.chance(0.3):
            return self.comparison()
        if self.chance(0.15):
            return c.Not(self.condition(depth - 1))
        parts = tuple(self.condition(depth - 1) for _ in range(self.random.randint(2, 3)))
        return c.And(parts) if self.chance(0.65) else c.Or(parts)

    def add_lets(self):
        numbers = [declared.name for declared in self.inputs if declared.kind is Kind.NUMBER]
        for index in range(self.pick([0, 0, 1, 3])):
            name = use = c.Name(f"let{index}")
            if not numbers or self.chance(0.5):
                expression = self.condition(1)
            elif self.computed and self.chance(0.6):
                expression, use = self.number(), c.Compare(name, self.pick(SIGNS), c.Constant(1))
            else:
                expression, use = c.Constant(30), c.Compare(c.Name(numbers[0]), "<=", name)
            self.lets.append(Let(name.name, expression, self.comments()))
            self.named.append(use)

    def outcome(self, classes, reasons):
        reason = self.pick(LABELS) if reasons and self.chance(0.2) else None
        if not classes:
            return Outcome(self.pick([-0.18, 0.0, 0.1, 0.62, 3.0]), None, reason)
        shares = self.pick([(0.25, 0.75), (0.9, 0.1), (0.0, 1.0), None])
        return Outcome(self.pick(classes), shares and shares + (0.0,) * (len(classes) - 2), reason)

    def rules(self, count, prefix, classes, reasons=True):
        names = [f"{prefix}{i}" if self.chance(0.7) else None for i in range(count)]
        return tuple(
            Rule(n, self.condition(), self.outcome(classes, reasons), self.comments())
            for n in names
        )

    def rule_list(self, classes, reasons=True):
        rules = self.rules(self.random.randint(0, 6), "r", classes, reasons)
        return RuleList(rules, Else(self.outcome(classes, reasons), self.comments()))

    def ensemble(self):
        classes = self.classes
        combine = self.pick(list(Combine) if classes else [Combine.MEAN, Combine.SUM])
        members = []
        for index in range(self.random.randint(1, 4)):
            scored = (
                self.pick(classes)
                if classes and combine is Combine.SUM and self.chance(0.8)
                else None
            )
            body = self.rule_list(classes if scored is None else (), reasons=False)
            members.append(Member(f"t{index}", body, self.pick([1.0, 1.0, 0.1]), scored))
        if combine is not Combine.SUM:
            return Ensemble(combine, tuple(members))
        link = {0: self.pick([Link.EXP, Link.LOGISTIC]), 2: Link.LOGISTIC, 3: Link.SOFTMAX}[
            len(classes)
        ]
        start = (-0.9, 0.0, 0.3)[: len(classes) or 1] if self.chance(0.5) else None
        return Ensemble(combine, tuple(members), start, link if self.chance(0.7) else None)

    def model(self, is_ensemble):
        self.add_lets()
        target = Target("y", TargetKind.CLASS if self.classes else TargetKind.NUMBER, self.classes)
        overrides = self.rules(self.pick([0, 0, 1, 2]), "o", self.classes)
        body = self.ensemble() if is_ensemble else self.rule_list(self.classes)
        event = Event("y", self.pick(self.classes)) if self.classes and self.chance(0.5) else None
        return with_text_labels(
            Model(target, tuple(self.inputs), body, tuple(self.lets), overrides, event=event)
        )

    def scorecard(self):
        self.classes = ("bad", "good")
        model, members = self.model(False), []
        for index in range(self.random.randint(1, 4)):
            listed = self.rule_list((), reasons=False)
            points = [Outcome(float(self.pick([-40, 0, 7, 7, 25]))) for _ in listed.outcomes]
            reason, code = self.pick([None, f"why {index}"]), self.pick([None, "R1"])
            members.append(
                Member(
                    f"t{index}",
                    with_outcomes(listed, points),
                    1.0,
                    "good",
                    reason=reason,
                    code=code,
                )
            )
        card = scorecard_of(Scale(600.0, 50.0, 20.0, 1), 480, members)
        return with_text_labels(
            replace(model, inputs=tuple(self.inputs), body=card, event=Event("y", "bad"))
        )

    def strategy(self, model):
        """The model with a `decide` list, or with no model, a file that only decides."""
        if model is None:
            self.add_lets()
        for answer in model.answers_as_inputs() if model else ():
            name = c.Name(answer.name)
            values = answer.labels or ([470, 487] if "points" in answer.name else [0.21, 0.6])
            sign = self.pick(SIGNS[4:] if answer.labels else SIGNS[:4])
            self.named += [c.Compare(name, sign, c.Constant(self.pick(values)))] * 3
            self.named.append(c.IsMissing(name))
        target = Target("action", TargetKind.CLASS, ("approve", "refer", "decline"), is_action=True)

        def outcome():
            return Outcome(
                self.pick(target.classes),
                None,
                self.pick([None, *LABELS[:4]]),
                self.pick([None, None, "R1"]),
            )

        def condition():
            is_on_answer = self.named and self.chance(0.6)
            parts = [self.condition(1), *([self.pick(self.named)] if is_on_answer else [])]
            return self.pick([c.conjunction, c.disjunction])(parts[self.pick([0, 0, -1]) :])

        overrides, rules = (
            tuple(
                Rule(self.pick([None, f"{prefix}{i}"]), condition(), outcome())
                for i in range(count)
            )
            for prefix, count in (("p", self.pick([0, 0, 1])), ("d", self.random.randint(1, 5)))
        )
        listed, inputs = RuleList(rules, Else(outcome())), tuple(self.inputs)
        if model is None:
            return with_text_labels(Model(target, inputs, listed, tuple(self.lets), overrides))
        return with_text_labels(
            replace(model, inputs=inputs, strategy=Strategy(target, listed, overrides))
        )


def strategy_of(seed, computed=True):
    """By turns: a `decide` list alone, and beneath a list, an ensemble and a scorecard."""
    maker, turn = Maker(seed, computed), seed % 4
    above = maker.scorecard() if turn == 3 else maker.model(turn == 2) if turn else None
    return maker.strategy(above)


def boundary_values(declared, constants):
    """A blank, and each label with an unlisted one, or each constant with its neighbours."""
    if declared.labels:
        unlisted = "unseen" if isinstance(declared.labels[0], str) else 1000
        return [
            None,
            *(LABELS if declared.is_text else declared.labels),
            *dict(declared.spellings),
            unlisted,
        ]
    if declared.kind is Kind.BOOLEAN:
        return [None, False, True]
    if declared.kind is Kind.NUMBER:
        numbers = sorted({0.0, *(float(v) for v in constants if isinstance(v, int | float))})
        return [
            None,
            *(math.nextafter(v, end) for v in numbers for end in (-math.inf, v, math.inf)),
        ]
    is_date = declared.kind is Kind.DATE
    step = timedelta(days=1) if is_date else timedelta(milliseconds=1)
    moments = sorted(
        {v for v in constants if isinstance(v, date) and isinstance(v, datetime) != is_date}
    )
    return [None, *(v + k * step for v in moments or VALUES[declared.kind] for k in (-1, 0, 1))]


def boundary_rows(*models, most=300):
    """Every combination of boundary values, or a seeded sample of `most` if there are more."""
    values = {}
    for model in models:
        rules = [*model.overrides, *(rule for listed in model.lists for rule in listed.rules)]
        rules += model.strategy.rules if model.strategy else ()
        shared, constants = [], {}
        for let in model.lets:
            shared += (n.value for n in c.walk(let.expression) if isinstance(n, c.Constant))
        for node in (node for rule in rules for node in c.walk(rule.condition)):
            if isinstance(node, c.Compare | c.In | c.Between):
                found = [n.value for n in c.walk(node) if isinstance(n, c.Constant)]
                for name in c.names_in(node):
                    constants.setdefault(name, []).extend(found)
        for declared in model.inputs:
            found = boundary_values(declared, shared + constants.get(declared.name, []))
            values.setdefault(declared.name, {}).update(
                dict.fromkeys([*found, *declared.missing_codes])
            )
    options = [list(found) for found in values.values()]
    if math.prod(map(len, options)) <= most:
        rows = itertools.product(*options)
    else:
        pick = random.Random(0).choice
        rows = ([pick(column) for column in options] for _ in range(most))
    return [dict(zip(values, row, strict=True)) for row in rows]


def frame_of(model, rows):
    """The rows as a DataFrame, each column in the dtype of its declared kind."""
    dtypes = {Kind.NUMBER: "float64", Kind.BOOLEAN: "boolean", Kind.TIMESTAMP: "datetime64[us]"}
    return pd.DataFrame(
        {
            i.name: pd.Series([row[i.name] for row in rows], dtype=dtypes.get(i.kind, object))
            for i in model.inputs
        }
    )
