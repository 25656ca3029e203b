"""Reading the members that a learner wrote straight into arrays, since they may have millions of
lines.

Lark reads each distinct form of test and outcome once. A member counts as read only if its tree
prints as the very text that it came from; any other is left to the reader of statements.
"""

from __future__ import annotations

import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rulebook.ir.conditions import Expression
from rulebook.ir.flat import Branches, FlatTree
from rulebook.ir.guards import Atom
from rulebook.ir.model import Model
from rulebook.ir.named_labels import with_text_labels
from rulebook.ir.rules import MOST_GROUPS, Else, Member, Outcome, Rule, RuleList
from rulebook.ir.schema import Kind
from rulebook.language.printer import print_tree
from rulebook.language.reading import StatementError, read_outcome
from rulebook.language.scope import Scope
from rulebook.language.statements import StatementReader
from rulebook.language.validation import Validator

_BLOCK = re.compile(r"^member [^\n]*:\n((?:  [^\n]*+\n)++)", re.MULTILINE)
_BOUND = re.compile(r"(\w+|`[^`]*`) (<=?) (-?[0-9][0-9.e-]*)( .*|)")
_ON_LABELS = re.compile(r'^ +(?:when (.*".*):|if (.*".*) then .*)$', re.MULTILINE)
_SUPPORT = " support "
_LEAF = (-1, 0.0, False, -1)
Blocks = dict[int, tuple[int, int]]  # by the line of `member`: where its rules start and end


class _NoTreeError(Exception):
    """The text is not as a learner writes it."""


def find_blocks(text: str) -> Blocks:
    blocks, line, counted = {}, 1, 0
    for found in _BLOCK.finditer(text) if _SUPPORT in text else ():
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        start, end = found.span(1)
        last = text[text.rfind("\n", 0, end - 1) + 1 : end]
        if last.startswith("  else ") and _SUPPORT in last and len(last) < end - start:
            blocks[line] = start, end
    return blocks


def without_blocks(text: str, blocks: Blocks) -> str:
    """Each keeps just its else, and every line its number."""
    pieces, done = list[str](), 0
    for start, end in blocks.values():
        pieces += text[done:start], "\n" * (text.count("\n", start, end) - 1)
        done = text.rfind("\n", 0, end - 1) + 1
    return "".join([*pieces, text[done:]])


def with_trees(model: Model, text: str, blocks: Blocks) -> tuple[Model, Blocks]:
    """`model` was read `without_blocks`. Also gives the blocks that turned out to be trees."""
    ensemble = model.ensemble
    if ensemble is None or ensemble.scale:
        return model, {}
    reader, members, read = _TreeReader(_with_labels(model, text, blocks)), [], {}
    for member in ensemble.members:
        if member.span and (block := blocks.get(member.span.line)):
            with suppress(_NoTreeError, StatementError, ValueError, IndexError):
                tree = reader.tree(text[block[0] : block[1] - 1], member)
                read[member.span.line], member = block, replace(member, body=tree.as_member())
        members.append(member)
    return replace(reader.model, body=replace(ensemble, members=tuple(members))), read


def _parsed(statement: str) -> Any:
    reader = StatementReader(statement)
    statements = list(reader)
    if reader.errors or len(statements) != 1 or statement.count("(") > MOST_GROUPS:
        raise _NoTreeError
    return statements[0].tree.children[0]


def _with_labels(model: Model, text: str, blocks: Blocks) -> Model:
    """A `text` input has the labels that the file names, also inside the blocks."""
    if not any(one.is_text for one in model.inputs):
        return model
    tests = {a or b for span in blocks.values() for a, b in _ON_LABELS.findall(text, *span)}
    rules = list(model.overrides)
    for test in tests:
        with suppress(_NoTreeError):
            rules.append(Rule(None, _parsed(f"when {test}:"), Outcome(0)))
    return replace(model, inputs=with_text_labels(replace(model, overrides=tuple(rules))).inputs)


class _TreeReader:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._scope = Scope(model.inputs, set(), set(), None)
        self._splits: dict[str, tuple[int, float, bool, int]] = {}  # as in `Branches`
        self._outcomes: dict[str, Outcome] = {}
        self._tables: list[list[bool]] = []  # `label_start` counts these until a tree is built

    def tree(self, block: str, member: Member) -> FlatTree:
        import numpy as np

        splits, right, results, waiting = list[Any](), list[int](), list[Any](), list[int]()
        for line in block.split("\n"):
            word, _, rest = line.lstrip(" ").partition(" ")
            if word == "end":
                right[waiting.pop()] = len(splits)
                continue
            test, result = (rest[:-1], "") if word == "when" else rest.rpartition(" then ")[::2]
            if word != "else":
                if word == "when":
                    waiting.append(len(splits))
                right.append(len(splits) + 2)
                splits.append(self._splits.get(test) or self._split(test))
            if word != "when":
                right.append(-1)
                splits.append(_LEAF)
                results.append((rest if word == "else" else result).rpartition(_SUPPORT))
        column, cut, missing_left, tables = map(np.array, zip(*splits, strict=True))
        used, order = np.unique(tables[tables >= 0], return_inverse=True)
        chosen = [self._tables[one] for one in used.tolist()]
        tables[tables >= 0] = np.cumsum([0, *map(len, chosen)])[order]
        label_left = np.array([side for table in chosen for side in table], bool)
        left = np.arange(1, len(splits) + 1, dtype=np.int32)
        branches = Branches(
            column.astype(np.int32),
            cut,
            missing_left,
            tables,
            left,
            np.array(right, np.int32),
            label_left,
        )

        def at_leaves(values: list[Any]) -> Any:
            given = np.array(values, np.float64)
            placed = np.zeros((len(splits), *given.shape[1:]))
            placed[column < 0] = given
            return placed

        classes, shares = () if member.for_class is not None else self.model.target.classes, None
        if classes:
            outcomes = [self._outcome(text) for text, _, _ in results]
            value = at_leaves([classes.index(one.value) for one in outcomes])
            shares = (
                at_leaves([one.shares or () for one in outcomes]) if outcomes[0].shares else None
            )
        else:
            value = at_leaves([float(text) for text, _, _ in results])
        support = at_leaves([float(text) for _, _, text in results])
        tree = FlatTree(self.model.inputs, branches, value, classes, shares, support)
        is_sound = math.isfinite(member.weight * float(abs(value).max()) + float(support.max()))
        if (
            waiting
            or not is_sound
            or support.min() < 0
            or print_tree(tree, self.model.target) != block
        ):
            raise _NoTreeError
        return tree

    def _split(self, test: str) -> tuple[int, float, bool, int]:
        if not ((parts := _BOUND.fullmatch(test)) and self._is_number(parts[1])):
            split = self._splits[test] = self._read_split(_parsed(f"when {test}:"))
            return split
        name, sign, number, rest = parts.groups()
        cut = float(number) if sign == "<=" else math.nextafter(float(number), -math.inf)
        if (key := f"{name} <= 0{rest}") not in self._splits:
            self._splits[key] = self._read_split(_parsed(f"when {key}:"))
        column, _, missing_left, _ = self._splits[key]
        stand_in = self.model.inputs[column].encoded_missing
        return (
            column,
            cut,
            stand_in <= cut if not rest and stand_in == stand_in else missing_left,
            -1,
        )

    def _is_number(self, name: str) -> bool:
        declared = self._scope.inputs.get(name.strip("`"))
        return declared is not None and declared.kind is Kind.NUMBER

    def _read_split(self, condition: Expression) -> tuple[int, float, bool, int]:
        test = None if self._scope.check(condition) else self.model.symbols.guard(condition)
        if not isinstance(test, Atom) or test.variable.derivation:
            raise _NoTreeError
        declared, values = test.variable.declared, test.values
        column = self.model.inputs.index(declared)
        if not declared.labels:
            return column, values.cuts[0] if values.cuts else math.inf, values.missing, -1
        self._tables.append([values.holds(code) for code in range(declared.n_codes)])
        return column, 0.0, values.missing, len(self._tables) - 1

    def _outcome(self, text: str) -> Outcome:
        if text not in self._outcomes:
            target = self.model.target
            outcome = read_outcome(_parsed(f"else {text}"), target.as_input())
            if Validator(Model(target, (), RuleList((), Else(outcome)))).errors:
                raise _NoTreeError
            self._outcomes[text] = outcome
        return self._outcomes[text]
