"""From a library's model and its preprocessing to a rule model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulebook.importers.features import Feature, declare_input
from rulebook.importers.reachable import reachable_nodes
from rulebook.importers.source import SourceModel, SourceTree
from rulebook.importers.translation import Translator
from rulebook.ir.conditions import conjunction
from rulebook.ir.flat import Branches, FlatTree
from rulebook.ir.model import Let, Model
from rulebook.ir.phrasing import phrase
from rulebook.ir.rewrite import free_name
from rulebook.ir.rules import Combine, Ensemble, Member, RuleList
from rulebook.ir.schema import Input, Kind, Label, Target, TargetKind
from rulebook.training.rounding import printed_shares, printed_support

_SHARE_DIGITS = 9  # past float32's precision


def assemble(
    source: SourceModel, names: Sequence[str], features: Sequence[Feature], target: str | None
) -> Model:
    """`features` are the source's own, as functions of the raw columns that `names` names."""
    made_from: list[list[Feature]] = [[] for _ in names]
    for feature in features:
        made_from[feature.column].append(feature)
    inputs = list(map(declare_input, names, made_from))
    translator = Translator(inputs, features)
    translated = list(map(translator.nodes, source.trees))

    fills = [_fill(*column, source.blank_as) for column in zip(inputs, made_from, strict=True)]
    inputs = _with_stand_ins(inputs, fills, translated, translator)
    taken = {*names, target}
    lets = tuple(
        Let(free_name(f"s{i}", taken), conjunction(phrase(inputs[column], values)))
        for i, (column, values) in enumerate(translator.conditions, 1)
    )
    columns: tuple[Input | str, ...] = (*inputs, *(let.name for let in lets))
    n_codes = np.array([declared.n_codes for declared in inputs] + [0] * len(lets), np.int64)
    trees = [
        _flat_tree(nodes, n_codes, columns, tree, source)
        for nodes, tree in zip(translated, source.trees, strict=True)
    ]
    kind = TargetKind.CLASS if source.classes else TargetKind.NUMBER
    predicted = Target(target or free_name("target", taken), kind, tuple(source.classes))
    read = tuple(declared for declared, made in zip(inputs, made_from, strict=True) if made)
    return Model(predicted, read, _body(source, trees), lets)


def _fill(declared: Input, features: Sequence[Feature], blank_as: float | None) -> Label | None:
    """The value that the source may read in place of a blank."""
    fill = next((feature.fill for feature in features if feature.fill is not None), None)
    if declared.kind is not Kind.NUMBER:
        return fill if fill in declared.codes else None
    fill = blank_as if fill is None else fill
    return None if fill is None or isinstance(fill, str) else float(fill)


def _with_stand_ins(
    inputs: list[Input], fills: list[Label | None], trees: list[Branches], translator: Translator
) -> list[Input]:
    """Declare `missing as` where every split sends blanks the way it sends the fill."""
    pairs = list(zip(inputs, fills, strict=True))
    encoded = np.array([np.nan if fill is None else i.encode(fill) for i, fill in pairs])
    used, strays = np.zeros(len(inputs), bool), np.isnan(encoded)
    for nodes in trees:
        splits = (nodes.column >= 0) & (nodes.column < len(inputs))
        column, start = nodes.column[splits], nodes.label_start[splits]
        at = np.nan_to_num(encoded[column])
        fill_left = at <= nodes.cut[splits]
        fill_left[start >= 0] = nodes.label_left[(start + at)[start >= 0].astype(int)]
        used[column] = True
        strays[column[fill_left != nodes.missing_left[splits]]] = True
    for index, values in translator.conditions:
        used[index] = True
        strays[index] |= values.holds(encoded[index]) != values.missing
    return [
        replace(declared, missing_as=fill) if follows else declared
        for (declared, fill), follows in zip(pairs, used & ~strays, strict=True)
    ]


def _flat_tree(
    nodes: Branches,
    n_codes: NDArray[np.int64],
    columns: tuple[Input | str, ...],
    tree: SourceTree,
    source: SourceModel,
) -> FlatTree:
    kept, right = reachable_nodes(nodes, n_codes)
    value = tree.value[kept]
    decides = value.ndim == 2
    with_shares = decides and source.combine is not Combine.SUM
    return FlatTree(
        columns,
        nodes.take(kept, np.arange(1, len(kept) + 1), right),
        (value.argmax(axis=1) if decides else value) + 0.0,
        tuple(source.classes) if decides else (),
        printed_shares(value, _SHARE_DIGITS) if with_shares else None,
        None if tree.support is None else printed_support(tree.support[kept]),
    )


def _body(source: SourceModel, trees: list[FlatTree]) -> RuleList | Ensemble:
    if source.combine is None:
        return trees[0].as_partition()
    members = []
    for number, (flat, tree) in enumerate(zip(trees, source.trees, strict=True), 1):
        for_class = None if tree.score is None else source.classes[tree.score]
        members.append(Member(f"t{number}", flat.as_member(), tree.weight, for_class))
    start = tuple(source.start) if source.start and any(source.start) else None
    return Ensemble(source.combine, tuple(members), start, source.link)
