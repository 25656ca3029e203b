"""The one canonical printer: what it prints parses back to an equal model."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat, takewhile
from operator import is_

from rulebook.ir import conditions as written
from rulebook.ir.conditions import Expression
from rulebook.ir.flat import FlatTree, member_tree
from rulebook.ir.model import ELSE, FORMAT_VERSION, Example, Fitted, Model, Setting
from rulebook.ir.phrasing import bound
from rulebook.ir.rules import MOST_GROUPS, Ensemble, Group, Member, Outcome, Rule, RuleList
from rulebook.ir.schema import Input, Kind, Label, Target, TargetKind
from rulebook.ir.source import NO_COMMENTS, Comments
from rulebook.language.literals import print_name, print_row, print_value

LINE_WIDTH = 120
_LABELS_WIDTH = 100  # a declaration with more labels than fit in this takes several lines
_FEW_CLASSES = 3  # with more classes than this, shares of zero are left out

# How tightly each form binds. `and` and `or` share a level so that mixing them shows parentheses.
_JOINED, _NEGATED, _COMPARED, _SUM, _PRODUCT, _ATOM = range(6)

_Statement = tuple[str, Comments]


def print_model(model: Model) -> str:
    head, *rest = _sections(model)
    if model.fitted:
        head.append((_print_fitted(model.fitted), model.fitted.comments))
    tests = [(_print_test(test), test.comments) for test in model.tests]
    closing = [(f"#{comment}", NO_COMMENTS) for comment in model.closing_comments]
    sections = filter(None, (head, *rest, tests, closing))
    return "\n".join(line for section in sections for line in (*_commented(section), ""))


def printed_statements(model: Model) -> Iterator[str]:
    """Those that bear on the outputs: no comments, tests or record of the fit."""
    return (text for section in _sections(model) for text, _ in section)


def _sections(model: Model) -> Iterator[list[_Statement]]:
    target, body = model.target, model.body
    sections = [
        [(f"rulebook {FORMAT_VERSION}", model.comments), (print_target(target), target.comments)],
        [(print_input(declared), declared.comments) for declared in model.inputs],
        [
            (f"let {print_name(let.name)} = {print_expression(let.expression)}", let.comments)
            for let in model.lets
        ],
        list(_print_rules(model.overrides, "override", target, "")),
    ]
    if event := model.event:
        sections[0].append(
            (f"outcome {print_name(event.column)} = {print_value(event.value)}", event.comments)
        )
    yield from sections
    if isinstance(body, RuleList):
        yield (_print_list(body, target, ""))
    else:
        yield ([(_print_combine(body, target), body.comments)])
        for member in body.members:
            heading = (_print_member(member, body), member.comments)
            rules = _print_list(member.body, target, "  ")
            yield (
                [heading, *(_aligned(rules) if body.scale and not member.body.is_nested else rules)]
            )
    if strategy := model.strategy:
        actions = strategy.target
        overrides = _print_rules(strategy.overrides, "override", actions, "")
        heading = (print_target(actions), actions.comments)
        yield ([heading, *overrides, *_print_list(strategy.body, actions, "")])


def _aligned(bands: list[_Statement]) -> list[_Statement]:
    """With the points in one column, as on a printed card."""
    cells = [text.rpartition(" ")[::2] for text, _ in bands]
    heads = [head.removesuffix(" then") for head, _ in cells]
    if (width := max(map(len, heads))) > _LABELS_WIDTH:
        return bands
    words = ["then"] * (len(bands) - 1) + ["    "]
    return [
        (f"{head:{width}} {word} {points:>4}", comments)
        for head, word, (_, points), (_, comments) in zip(heads, words, cells, bands, strict=True)
    ]


def _commented(statements: list[_Statement]) -> Iterator[str]:
    for text, (above, beside) in statements:
        if above:
            indent = text[: len(text) - len(text.lstrip(" "))]
            yield from (f"{indent}#{comment}" for comment in above)
        yield text if beside is None else f"{text}  #{beside}"


def print_target(target: Target) -> str:
    text = f"{'decide' if target.is_action else 'predict'} {print_name(target.name)}: {target.kind}"
    if target.kind is TargetKind.CLASS:
        text += f" {_print_labels(target.classes)}"
    elif target.exposure is not None:
        word = "per" if target.kind is TargetKind.RATE else "over"
        text += f" {word} {print_name(target.exposure)}"
    return ", ".join([text, *print_stand_ins(target.as_input())])


def _print_labels(labels: Sequence[Label]) -> str:
    # repr keeps the ".0" that makes a label a float.
    shown = (repr(float(v)) if isinstance(v, float) else print_value(v) for v in labels)
    lines = [next(shown)]
    for text in shown:
        if len(lines[-1]) + len(text) > _LABELS_WIDTH:
            lines.append(text)
        else:
            lines[-1] += f", {text}"
    return f"({lines[0]})" if len(lines) == 1 else "(\n  " + ",\n  ".join(lines) + "\n)"


def print_input(declared: Input) -> str:
    is_listed = declared.kind.has_labels and not declared.is_text
    labels = f" {_print_labels(declared.labels)}" if is_listed else ""
    head = f"input {print_name(declared.name)}: {declared.spelled_kind}{labels}"
    return ", ".join([head, *print_stand_ins(declared)])


def print_stand_ins(declared: Input) -> list[str]:
    parts = [f"{print_value(a)} as {print_value(b)}" for a, b in declared.spellings]
    parts += (f"{print_value(code)} as missing" for code in declared.missing_codes)
    for word, stand_in in (("missing", declared.missing_as), ("other", declared.other_as)):
        if stand_in is not None:
            parts.append(f"{word} as {print_value(stand_in)}")
    return parts


def _print_fitted(fitted: Fitted) -> str:
    settings = ", ".join(f"{print_name(k)} = {_print_setting(v)}" for k, v in fitted.options)
    head = f"fitted with {settings}" if settings else "fitted"
    data = "" if fitted.data_hash is None else f"on data {print_value(fitted.data_hash)} "
    tail = f"{data}as rules {print_value(fitted.fingerprint)}"
    return f"{head} {tail}" if len(head) + len(tail) < LINE_WIDTH else f"{head}\n  {tail}"


def _print_setting(setting: Setting) -> str:
    if isinstance(setting, tuple):
        return f"({', '.join(map(_print_setting, setting))})"
    return print_value(setting)


def _print_list(listed: RuleList, target: Target, indent: str) -> list[_Statement]:
    if (tree := member_tree(listed)) and (text := print_tree(tree, target)):
        return [(text, NO_COMMENTS)]
    claim = [("rules partition", listed.partition.comments)] if listed.partition else []
    otherwise = f"{indent}else {print_outcome(listed.otherwise.outcome, target)}"
    rules = _print_rules(listed.rules, "rule", target, indent)
    return [*claim, *rules, *[(otherwise, listed.otherwise.comments)] * (not listed.has_named_else)]


def print_tree(tree: FlatTree, target: Target) -> str | None:
    """A member, nested, straight from its arrays. None if it is too deep for groups."""
    column, test = tree.branches.column.tolist(), _tests_of(tree)
    outcomes, lines, indent, node = _leaf_outcomes(tree, target), [], "  ", 0
    while node < len(column):
        if column[node] < 0:
            lines.append(f"{indent}else {next(outcomes)}")
            if indent := indent[2:]:
                lines.append(f"{indent}end")
        elif column[node + 1] < 0:
            lines.append(f"{indent}if {test(node)} then {next(outcomes)}")
            node += 1
        else:
            lines.append(f"{indent}when {test(node)}:")
            if len(indent := indent + "  ") > 2 * MOST_GROUPS:
                return None
        node += 1
    return "\n".join(lines)


def _tests_of(tree: FlatTree) -> Callable[[int], str]:
    """The text of a node's test. Tests of a number differ only in their bound."""
    column, cuts, missing_left, label_start = (part.tolist() for part in tree.branches[:4])
    numbers = [
        one if isinstance(one, Input) and one.kind is Kind.NUMBER else None for one in tree.columns
    ]
    frames: dict[tuple[int, bool, int, float], list[str]] = {}

    def test(node: int) -> str:
        number, cut, own = numbers[column[node]], cuts[node], ""
        if number and math.isfinite(cut):
            sign, value = bound(number, cut + 0.0, upper=True)
            own = f" {sign} {print_value(value)}"
            # The side that a stand-in falls on decides whether blanks need a mention.
            side = float(number.encoded_missing <= cut)
        else:
            side = cut  # it is part of the frame
        key = column[node], missing_left[node], label_start[node], side
        if key not in frames:
            text = print_expression(tree.left_condition(node))
            name = print_name(number.name) if number else ""
            frames[key] = [name, text[len(name + own) :]] if own else [text]
        return own.join(frames[key])

    return test


def _leaf_outcomes(tree: FlatTree, target: Target) -> Iterator[str]:
    leaves, printed = tree.leaves, dict[tuple[float, ...], str]()
    shares = repeat(()) if tree.shares is None else tree.shares[leaves].tolist()
    supports = repeat(None) if tree.support is None else tree.support[leaves].tolist()
    for leaf, value, own, support in zip(
        leaves.tolist(), tree.value[leaves].tolist(), shares, supports, strict=False
    ):
        if tree.classes and (key := (value, *own)) not in printed:
            printed[key] = print_outcome(replace(tree.outcome(leaf), support=None), target)
        yield (printed[key] if tree.classes else print_value(value)) + _print_support(support)


def _print_support(support: float | None) -> str:
    return "" if support is None else f" support {print_value(support)}"


def _print_rules(
    rules: Sequence[Rule], keyword: str, target: Target, margin: str
) -> Iterator[_Statement]:
    printed: dict[int, str] = {}  # a tree's rules share most of their conditions
    opened: list[Group] = []

    def closing(depth: int) -> Iterator[_Statement]:
        while len(opened) > depth:
            yield margin + "  " * (len(opened) - 1) + "end", opened.pop().closing

    for number, rule in enumerate(rules, 1):
        groups, parts = rule.as_written()
        n_still_open = len(list(takewhile(bool, map(is_, opened, groups))))
        yield from closing(n_still_open)
        for group in groups[len(opened) :]:
            yield (
                f"{margin}{'  ' * len(opened)}when {print_expression(group.condition)}:",
                group.comments,
            )
            opened.append(group)
        if not (parts or groups) and number < len(rules):
            parts = (rule.condition,)
        indent, joiner = margin + "  " * len(opened), "and"
        if len(parts) == 1 and isinstance(parts[0], written.Or):
            parts, joiner = parts[0].parts, "or"
        for part in parts:
            if id(part) not in printed:
                printed[id(part)] = _print_within(part, _NEGATED)
        if rule.name is not None:
            pieces = [f"{keyword} {print_name(rule.name)}:"]
        else:
            pieces = [] if keyword == "rule" else [f"{keyword}:"]
        pieces += (f"{joiner if i else 'if'} {printed[id(part)]}" for i, part in enumerate(parts))
        pieces.append(f"{'then' if parts else 'else'} {print_outcome(rule.outcome, target)}")
        text = indent + " ".join(pieces)
        if len(text) > LINE_WIDTH and rule.outcome.support is None:  # as `print_tree` has it
            text = indent + f"\n{indent}  ".join(pieces)
        yield text, rule.comments
        if opened and not parts:  # an else ends its group
            yield from closing(len(opened) - 1)
    yield from closing(0)


def print_outcome(outcome: Outcome, target: Target) -> str:
    text = print_value(outcome.value)
    if outcome.shares is not None:
        keep_zeros = len(target.classes) <= _FEW_CLASSES
        shares = zip(target.classes, outcome.shares, strict=True)
        text += " " + _print_per_class(pair for pair in shares if pair[1] or keep_zeros)
    return text + _print_support(outcome.support) + print_reason(outcome.reason, outcome.code)


def print_reason(reason: str | None, code: str | None) -> str:
    parts = (("because", reason), ("code", code))
    return "".join(f" {word} {print_value(text)}" for word, text in parts if text is not None)


def _print_per_class(numbers: Iterable[tuple[Label, float]]) -> str:
    return f"({', '.join(f'{print_value(c)}: {print_value(n)}' for c, n in numbers)})"


def _print_combine(ensemble: Ensemble, target: Target) -> str:
    if (scale := ensemble.scale) and ensemble.start:
        numbers = ensemble.base_points, scale.odds, scale.points, scale.doubling
        return "scorecard base {}, odds {} at {}, doubling every {}".format(
            *map(print_value, numbers)
        )
    text = f"combine {ensemble.combine}"
    if ensemble.start is not None and target.classes:
        starts = list(zip(target.classes, ensemble.start, strict=True))
        text += f" start {_print_per_class([pair for pair in starts if pair[1]] or starts)}"
    elif ensemble.start is not None:
        text += f" start {print_value(ensemble.start[0])}"
    return f"{text} link {ensemble.link}" if ensemble.link else text


def _print_member(member: Member, ensemble: Ensemble) -> str:
    if ensemble.scale:
        return f"points {print_name(member.name)}{print_reason(member.reason, member.code)}:"
    weight = "" if member.weight == 1 else f" weight {print_value(member.weight)}"
    score = "" if member.for_class is None else f" for {print_value(member.for_class)}"
    return f"member {print_name(member.name)}{weight}{score}:"


def _print_test(test: Example) -> str:
    head = "test:" if test.name is None else f"test {print_name(test.name)}:"
    text = " ".join(filter(None, [head, print_row(test.row), f"gives {print_value(test.gives)}"]))
    if test.by is None:
        return text
    is_position = test.by.isascii() and test.by.isdigit()
    return f"{text} by {test.by if is_position or test.by == ELSE else print_name(test.by)}"


def print_expression(expression: Expression) -> str:
    return _print(expression)[0]


def _print_within(expression: Expression, level: int) -> str:
    text, own_level = _print(expression)
    return text if own_level >= level else f"({text})"


def _print(expression: Expression) -> tuple[str, int]:
    """The text and how tightly it binds."""
    match expression:
        case written.Name(name):
            return print_name(name), _ATOM
        case written.Constant(value):
            return print_value(value), _ATOM
        case written.Compare(left, operator, right) | written.Matches(left, operator, right):
            return f"{_print_within(left, _SUM)} {operator} {_print_within(right, _SUM)}", _COMPARED
        case written.In(operand, options, negated):
            listed = ", ".join([_print_within(option, _SUM) for option in options])
            return f"{_print_within(operand, _SUM)} {'not ' * negated}in ({listed})", _COMPARED
        case written.IsMissing(operand, negated):
            return f"{_print_within(operand, _SUM)} is {'not ' * negated}missing", _COMPARED
        case written.IsUnlisted(operand, negated):
            return f"{_print_within(operand, _SUM)} is {'not ' * negated}unlisted", _COMPARED
        case written.Between(operand, low, high, negated):
            subject, first, last = (_print_within(part, _SUM) for part in (operand, low, high))
            return f"{subject} {'not ' * negated}between {first} and {last}", _COMPARED
        case written.Call(function, arguments):
            return f"{function}({', '.join(_print_within(one, _SUM) for one in arguments)})", _ATOM
        case written.And(parts) | written.Or(parts):
            joiner = " and " if isinstance(expression, written.And) else " or "
            return joiner.join([_print_within(part, _NEGATED) for part in parts]), _JOINED
        case written.Not(operand):
            return f"not {_print_within(operand, _ATOM)}", _NEGATED
        case written.Minus(operand):
            return f"-{_print_within(operand, _ATOM)}", _ATOM
        case written.Arithmetic(left, operator, right):
            level = _SUM if operator in "+-" else _PRODUCT
            return (
                f"{_print_within(left, level)} {operator} {_print_within(right, level + 1)}",
                level,
            )
