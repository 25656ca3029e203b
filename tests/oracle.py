"""The language's meaning, read straight off conditions as written: no value sets, no plans.

None stands for both a missing value and the truth value unknown.
"""

import math
import operator
from datetime import date, datetime, timedelta

from rulebook.ir import conditions as c
from rulebook.ir.rules import Ensemble
from rulebook.ir.schema import Kind

SIGNS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq,
    "!=": operator.ne, "+": operator.add, "-": operator.sub, "*": operator.mul,
    "/": operator.truediv,
}  # fmt: skip
PATTERNS = {
    "starts with": lambda text, part: text[: len(part)] == part,
    "ends with": lambda text, part: text[-len(part) :] == part,
    "contains": lambda text, part: part in text,
}
FUNCTIONS = {
    "trunc": lambda x: x if math.isinf(x) else float(int(x)),
    "abs": abs,
    "min": min,
    "max": max,
    "weekday": date.isoweekday,
}
FUNCTIONS |= {part: operator.attrgetter(part) for part in ("year", "month", "day", "hour")}


class Reader:
    def __init__(self, model, row):
        self.inputs = {declared.name: declared for declared in model.inputs}
        self.row = {name: None if value != value else value for name, value in row.items()}
        for name, declared in self.inputs.items():
            if self.row.get(name) in declared.missing_codes:
                self.row[name] = None
        self.lets = {}
        for let in model.lets:
            self.lets[let.name] = self.value(let.expression)

    def seen(self, name):
        declared, value = self.inputs[name], self.row.get(name)
        if value is None:
            return declared.missing_as
        value = dict(declared.spellings).get(value, value)
        is_unlisted = declared.labels and value not in declared.labels
        return declared.other_as if is_unlisted and declared.other_as is not None else value

    def compare(self, left, sign, right):
        sides = [self.value(left), self.value(right)]
        if None in sides:
            return None
        named = [self.inputs.get(side.name) for side in (left, right) if isinstance(side, c.Name)]
        for declared in filter(None, named):
            sides = [
                dict(declared.spellings).get(v, v) if isinstance(s, c.Constant) else v
                for s, v in zip((left, right), sides, strict=True)
            ]
            if declared.kind is Kind.ORDERED and sign not in ("=", "!="):
                if not set(sides) <= set(declared.labels):
                    return None
                return SIGNS[sign](*map(declared.labels.index, sides))
        are_labels = any(declared.labels for declared in filter(None, named))
        return SIGNS[sign](*(sides if are_labels else map(comparable, sides)))

    def value(self, node):
        match node:
            case c.Constant(value):
                return value
            case c.Name(name):
                return self.seen(name) if name in self.inputs else self.lets[name]
            case c.Minus(operand):
                return self.value(c.Arithmetic(c.Constant(0), "-", operand))
            case c.Arithmetic(left, sign, right):
                a, b = self.value(left), self.value(right)
                if a is None or b is None or (sign == "/" and b == 0):
                    return None
                return None if math.isnan(result := SIGNS[sign](float(a), float(b))) else result
            case c.Compare(left, sign, right):
                return self.compare(left, sign, right)
            case c.In(operand, options, negated):
                found = either([self.compare(operand, "=", option) for option in options])
                return opposite(found) if negated else found
            case c.IsMissing(operand, negated):
                is_input = isinstance(operand, c.Name) and operand.name in self.inputs
                return (
                    (self.row.get(operand.name) if is_input else self.value(operand)) is None
                ) != negated
            case c.IsUnlisted(operand, negated):
                declared, raw = self.inputs[operand.name], self.row.get(operand.name)
                return (raw not in (None, *declared.labels, *dict(declared.spellings))) != negated
            case c.Between(operand, low, high, negated):
                outside = either(
                    [self.compare(operand, "<", low), self.compare(operand, ">", high)]
                )
                return outside if negated else opposite(outside)
            case c.Matches(left, how, right):
                text = self.value(left)
                return None if text is None else PATTERNS[how](text, self.value(right))
            case c.Call("days", (c.Arithmetic(left, "-", right),)):
                ends = [self.value(left), self.value(right)]
                return (
                    None
                    if None in ends
                    else (comparable(ends[0]) - comparable(ends[1])) / timedelta(1)
                )
            case c.Call(function, arguments):
                values = [self.value(argument) for argument in arguments]
                return None if None in values else FUNCTIONS[function](*values)
            case c.Not(operand):
                return opposite(self.value(operand))
            case c.Or(parts):
                return either([self.value(part) for part in parts])
            case c.And(parts):
                return opposite(either([opposite(self.value(part)) for part in parts]))

    def first_match(self, rules):
        return next((i for i, rule in enumerate(rules) if self.value(rule.condition)), len(rules))


def comparable(value):
    if isinstance(value, date):
        return (
            value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        )
    return value if isinstance(value, str) else float(value)


def opposite(truth):
    return None if truth is None else not truth


def either(truths):
    return True if True in truths else None if None in truths else False


def decide(model, row):
    """(value, rule name, shares, reason) for a row of Python values."""
    reader, body = Reader(model, row), model.body
    number = reader.first_match(model.overrides)
    if number < len(model.overrides):
        rule = model.overrides[number]
        name, outcome = rule.name or f"override {number + 1}", rule.outcome
    elif isinstance(body, Ensemble):
        return combine(reader, body, model.target.classes)
    elif (number := reader.first_match(body.rules)) < len(body.rules):
        name, outcome = body.rules[number].name or str(number + 1), body.rules[number].outcome
    else:
        name, outcome = "else", body.otherwise.outcome
    return outcome.value, name, outcome.shares, outcome.reason


def combine(reader, ensemble, classes):
    keys = classes or (None,)
    scores = dict(zip(keys, ensemble.start or [0.0] * len(keys), strict=True))
    total = 0.0
    for member in ensemble.members:
        outcome = member.body.outcomes[reader.first_match(member.body.rules)]
        total += member.weight
        if not classes or member.for_class is not None:
            scores[member.for_class] += member.weight * outcome.value
        elif ensemble.combine == "mean" and outcome.shares:
            for label, share in zip(classes, outcome.shares, strict=True):
                scores[label] += member.weight * share
        else:
            scores[outcome.value] += member.weight
    if scale := ensemble.scale:
        safe, points = classes[scale.safe], scores[classes[scale.safe]]
        risk = 1 / (1 + scale.odds * 2 ** ((points - scale.points) / scale.doubling))
        shares = tuple(1 - risk if label == safe else risk for label in classes)
        return classes[shares.index(max(shares))], None, shares, None
    if not classes:
        score = scores[None] / total if ensemble.combine == "mean" else scores[None]
        if ensemble.link == "logistic":
            return 1 / (1 + math.exp(-score)), None, None, None
        return math.exp(min(score, 700)) if ensemble.link else score, None, None, None
    winner = max(classes, key=scores.get)
    if ensemble.combine != "sum":
        return winner, None, tuple(score / total for score in scores.values()), None
    odds = [math.exp(score - scores[winner]) for score in scores.values()]
    return winner, None, tuple(odd / sum(odds) for odd in odds) if ensemble.link else None, None


def points(model, row):
    """A scorecard's total, and what each member gives."""
    reader, card = Reader(model, row), model.body
    given = [m.body.outcomes[reader.first_match(m.body.rules)].value for m in card.members]
    return card.start[card.scale.safe] + sum(given), given


def last_list(model, row):
    """The list that has the last word, and a reader that sees the prediction."""
    reader = Reader(model, row)
    if model.strategy is None:
        return model.overrides, model.body, reader
    value, rule, shares, _ = decide(model, row)
    classes = model.target.classes
    reader.lets |= {
        "predicted.value": value,
        "predicted.rule": rule,
        "predicted.probability": shares
        and model.event
        and shares[classes.index(model.event.value)],
        "predicted.points": points(model, row)[0] if model.scale and rule is None else None,
    }
    return model.strategy.overrides, model.strategy.body, reader


def act(model, row):
    """The deciding rule of the last list: its name and its outcome. None where members decide."""
    overrides, body, reader = last_list(model, row)
    for prefix, rules in (("override ", overrides), ("", getattr(body, "rules", ()))):
        if (number := reader.first_match(rules)) < len(rules):
            return rules[number].name or f"{prefix}{number + 1}", rules[number].outcome
    return (None, None) if isinstance(body, Ensemble) else ("else", body.otherwise.outcome)


def reasons(model, row):
    """Every distinct reason with its code, in order."""
    (overrides, body, reader), (name, decided) = last_list(model, row), act(model, row)
    rules = (*overrides, *getattr(body, "rules", ()))
    given = [rule.outcome for rule in rules if reader.value(rule.condition)]
    found = {}
    for outcome in [decided] if name == "else" else given:
        text = outcome.code if outcome.reason is None else outcome.reason
        if outcome.value == decided.value and text is not None:
            found.setdefault(text, outcome.code)
    lost = []
    if model.scale:
        for member, own in zip(model.body.members, points(model, row)[1], strict=True):
            if loss := max(outcome.value for outcome in member.body.outcomes) - own:
                lost.append((loss, (member.reason or member.name, member.code)))
    return [*found.items(), *(reason for _, reason in sorted(lost, key=lambda pair: -pair[0]))]
