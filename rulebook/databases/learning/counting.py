"""The queries of a fit, and the sums that they hand over."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers
from rulebook.databases.learning.keys import PARTS, Keys, listed
from rulebook.databases.learning.schema import Schema
from rulebook.databases.learning.spark_keys import SparkKeys
from rulebook.databases.sampling import EngineTable
from rulebook.errors import RulebookError
from rulebook.exporters.sql.dialects import SPARK
from rulebook.exporters.sql.literals import literal
from rulebook.ir.flat import FlatTree
from rulebook.ir.schema import Input, Kind

_MOSTLY_NEW = 0.9  # the novelty above which grouping by value saves less than it costs


class Counts(NamedTuple):
    """Groups of rows. Targets that are numbers count from the `Counter.center`."""

    key: Integers
    label: Integers  # the class
    rows: Floats
    weight: Floats
    amount: Floats
    squares: Floats
    lowest: Floats  # target
    highest: Floats
    value: Floats  # of the column, where that was asked for


class Counter:
    """Groups come in the order of their keys, then of their values."""

    def __init__(
        self, table: EngineTable, schema: Schema, weights: str | None, held_out: str | None
    ) -> None:
        self._engine, dataset, dialect = table.engine, schema.dataset, table.engine.dialect
        self.n_classes, self._is_weighted = len(dataset.target.classes), weights is not None
        self.n_queries = self.n_fetched = 0
        self.center = 0.0 if self.n_classes else float(np.median(dataset.sample.y))
        target = schema.encoded(dataset.table.columns[dataset.target.name].declared)
        if not self.n_classes:
            target = f"{target} - ({literal(self.center, dialect)})"
        weight = schema.encoded(Input(weights, Kind.NUMBER)) if weights else "1"
        is_held = f"CASE WHEN {held_out} THEN 1 ELSE 0 END" if held_out else "0"
        response = f"{target} AS y, {weight} AS w, {is_held} AS h"
        self.keys = (SparkKeys if dialect is SPARK else Keys)(table, schema, response)

    def leaves(self, tree: FlatTree) -> Counts:
        """A key is 2 x node, plus 1 for the rows that are held out."""
        return self._counted(
            f"SELECT 2 * r.n + r.h AS k, r.y, r.w FROM ({self.keys.leaves(tree)}) AS r"
        )

    def histograms(self, tree: FlatTree, nodes: Sequence[int]) -> Counts:
        return self._counted(self._in_all_columns(tree, nodes))

    def checksum(self, root: FlatTree) -> int:
        """`checksum_of` the root's histograms, without the work of grouping."""
        term = "g.k * (g.y + 1)" if self.n_classes else "g.k"
        self.n_queries += 1
        rows = self._in_all_columns(root, [0])
        return int(self._engine.fetch(f"SELECT SUM({term}) FROM ({rows}) AS g")[0][0] or 0)

    def inside(self, tree: FlatTree, entries: Integers, parts: int, by_value: bool) -> Counts:
        """The parts of these bins, or the values of these bins and parts.

        Entries and the keys returned count `PARTS` to a bin, and a whole bin's entry is its first.
        """
        keys, (bins, part) = self.keys, np.divmod(entries, PARTS)
        nodes, codes = np.divmod(bins, keys.n_bins)
        columns = np.searchsorted(keys.first, codes, "right") - 1
        columns_of = {n: np.unique(columns[nodes == n]).tolist() for n in np.unique(nodes).tolist()}
        wanted = {"p.k": entries[part > 0], f"p.k - p.k % {PARTS}": entries[part == 0]}
        condition = " OR ".join(
            f"{key} IN ({listed(own.tolist())})"
            for key, own in (wanted if parts else {"p.k": bins}).items()
            if len(own)
        )
        rows = keys.only(keys.spread(tree, columns_of, parts, by_value), condition)
        novelty = np.mean([keys.bins[column].novelty for column in columns.tolist()])
        counts = self._counted(rows, by_value, grouped=not by_value or novelty < _MOSTLY_NEW)
        return counts if parts else counts._replace(key=counts.key * PARTS)

    def _in_all_columns(self, tree: FlatTree, nodes: Sequence[int]) -> str:
        return self.keys.spread(tree, dict.fromkeys(nodes, range(len(self.keys.bins))), 0, False)

    def _counted(self, rows: str, by_value: bool = False, grouped: bool = True) -> Counts:
        classes, weight = max(self.n_classes, 1), "g.w * " if self._is_weighted else ""
        by = {"key": f"g.k * {classes} + g.y" if self.n_classes else "g.k"}
        by |= {"value": "g.x"} if by_value else {}
        sums = {"weight": "g.w"} if self._is_weighted else {}
        if not self.n_classes:
            sums |= {"amount": f"{weight}g.y", "squares": f"{weight}g.y * g.y"}
        if grouped:
            sums = {"rows": "COUNT(*)"} | {name: f"SUM({term})" for name, term in sums.items()}
            if not (self.n_classes or by_value):
                sums |= {"lowest": "MIN(g.y)", "highest": "MAX(g.y)"}
        wanted = ", ".join(f"{text} AS rb_{name}" for name, text in (by | sums).items())
        grouping = f" GROUP BY {', '.join(by.values())}" if grouped else ""
        arrays = self._engine.fetch_columns(f"SELECT {wanted} FROM ({rows}) AS g{grouping}")
        found = dict(zip(by | sums, arrays or [()] * len(by | sums), strict=True))
        key = np.asarray(found.pop("key"), np.int64)
        self.n_queries, self.n_fetched = self.n_queries + 1, self.n_fetched + len(key)
        return _in_order(key, classes, {name: np.asarray(a, float) for name, a in found.items()})


def checksum_of(counts: Counts) -> int:
    return int((counts.key * (counts.label + 1)).astype(object) @ counts.rows.astype(np.int64))


def _in_order(key: Integers, n_classes: int, found: dict[str, Floats]) -> Counts:
    if not np.isfinite(found.get("squares", 0.0)).all():
        raise RulebookError(
            "The target holds a number that is infinite or too large. Correct it, or leave "
            "its row out."
        )
    order = np.argsort(found.get("value", key))
    if "value" in found:
        rank = np.searchsorted(np.unique(key // n_classes), key[order] // n_classes)
        order = order[
            np.argsort(rank.astype(np.min_scalar_type(rank.max(initial=0))), kind="stable")
        ]
    found = {name: part[order] for name, part in found.items()}
    found.setdefault("weight", found.setdefault("rows", np.ones(len(key))))
    blank = dict.fromkeys(Counts._fields[2:], np.zeros(len(key)))
    key, label = np.divmod(key[order], n_classes)
    return Counts(key, label, **blank | found)
