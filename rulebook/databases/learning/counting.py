"""The queries of a fit. Each sends the rows through the tree so far, by that tree's own export."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers
from rulebook.databases.learning.schema import Schema
from rulebook.databases.sampling import EngineTable
from rulebook.errors import RulebookError
from rulebook.exporters.sql.literals import literal
from rulebook.exporters.sql.query import Query
from rulebook.ir.model import Model
from rulebook.ir.outputs import PREDICTION
from rulebook.ir.schema import Input, Kind

_QUANTILES = (0, 0.002, 0.02, *(i / 14 for i in range(1, 14)), 0.98, 0.998, 1)
_STEPS = 14  # even ones between two quantiles, which are quick to work out
_EVEN_BINS, _CROWDED = 255, 0.02  # the share of distinct values in one bin
_NODE = "rb_tree_node"
_LARGEST = 1e300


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
    """A key is node x `n_bins` + bin.

    Column j has the bins from `first[j]`, and its last is for blanks.
    """

    def __init__(
        self, table: EngineTable, schema: Schema, weights: str | None, held_out: str | None
    ) -> None:
        self._table, self._dialect, dataset = table, table.engine.dialect, schema.dataset
        self.n_classes, self.n_queries = len(dataset.target.classes), 0
        self.center = 0.0 if self.n_classes else float(np.median(dataset.sample.y))
        self._values = [
            schema.encoded(dataset.table.columns[name].declared) for name in dataset.input_names
        ]
        self._target = schema.encoded(dataset.table.columns[dataset.target.name].declared)
        self._weight = schema.encoded(Input(weights, Kind.NUMBER)) if weights else None
        self._is_held = f"CASE WHEN {held_out} THEN 1 ELSE 0 END" if held_out else "0"
        self.first, self._bins = [0], []
        for j, (declared, values) in enumerate(
            zip(dataset.inputs, dataset.features.samples, strict=True)
        ):
            start = self.first[-1]
            text, size = (
                (f"{start} + v.x{j}", declared.n_codes)
                if declared.is_coded
                else self._binned(f"v.x{j}", values, start)
            )
            self._bins.append(f"CASE WHEN v.x{j} IS NULL THEN {start + size} ELSE {text} END")
            self.first.append(start + size + 1)
        self.n_bins = self.first[-1]
        if weights and table.engine.fetch(
            f"SELECT 1 FROM {table.sql} AS t WHERE {self._weight} IS NULL OR {self._weight} < 0 "
            "LIMIT 1"
        ):
            raise RulebookError(
                f"Column `{weights}` is the weight, so it must be 0 or more on every row."
            )

    def _binned(self, x: str, sample: Floats, start: int) -> tuple[str, int]:
        """A bin that never falls as the value rises, and how many there are."""
        usual = sample[np.abs(sample) < _LARGEST]
        edges = np.unique(
            np.quantile(usual, _QUANTILES, method="lower") if len(usual) else 0.0
        ).tolist()
        if even := self._even_bins(x, usual, edges[0], edges[-1]):
            return f"{start} + {even}", _EVEN_BINS
        results = [str(start)]
        for i, (low, high) in enumerate(pairwise(edges)):
            scale = (_STEPS - 1) / (high - low)
            within = (
                self._dialect.as_whole(f"({x} - {self._double(low)}) * {self._double(scale)}")
                if math.isfinite(scale)
                else "0"
            )
            results.append(f"{start + 1 + i * _STEPS} + {within}")
        size = (len(edges) - 1) * _STEPS + 2
        results.append(str(start + size - 1))

        def search(low: int, high: int) -> str:
            if low == high:
                return results[low]
            middle = (low + high) // 2
            return (
                f"CASE WHEN {x} <= {self._double(edges[middle])} THEN {search(low, middle)} ELSE "
                f"{search(middle + 1, high)} END"
            )

        return search(0, len(edges)), size

    def _even_bins(self, x: str, sample: Floats, low: float, high: float) -> str | None:
        """These need no search, which halves the time of a pass. None if some would be crowded."""
        if not (low < high and math.isfinite(scale := (_EVEN_BINS - 1) / (high - low))):
            return None
        if np.bincount(((np.unique(sample) - low) * scale).astype(int)).max() > _CROWDED * len(
            sample
        ):
            return None
        dialect, first = self._dialect, self._double(low)
        within = dialect.least.format(
            f"{dialect.greatest.format(f'{x}, {first}')}, {self._double(high)}"
        )
        return dialect.as_whole(f"({within} - {first}) * {self._double(scale * (1 - 1e-9))}")

    def _double(self, number: float) -> str:
        return f"({literal(number, self._dialect)})"

    def histograms(self, router: Model, nodes: Sequence[int]) -> Counts:
        columns = range(len(self._values))
        rows = f"{self._rows(router, columns)} AND v.h = 0 AND v.n IN ({_listed(nodes)})"
        if explode := self._table.engine.explode:
            bins, names = (
                ", ".join(f"{self._bins[j]} AS b{j}" for j in columns),
                ", ".join(f"r.b{j}" for j in columns),
            )
            spread = (
                f"SELECT r.n, r.y, r.w, {explode.format(names)} AS b FROM (SELECT v.n, v.y, v.w, "
                f"{bins} FROM {rows}) AS r"
            )
            return self._counted(
                f"SELECT u.n * {self.n_bins} + u.b AS k, u.y, u.w FROM ({spread}) AS u"
            )
        keys = ", ".join(f"v.n * {self.n_bins} + {self._bins[j]} AS k{j}" for j in columns)
        return self._counted(
            f"SELECT {_picked('k', columns)} AS k, u.y, u.w FROM (SELECT v.y, v.w, {keys} FROM "
            f"{rows}) AS u, {_index(columns)}"
        )

    def values(self, router: Model, keys: Integers) -> Counts:
        """Each distinct value in these bins."""
        owner = np.searchsorted(self.first, keys % self.n_bins, "right") - 1
        columns = np.unique(owner).tolist()
        own = ", ".join(f"v.x{j}, v.n * {self.n_bins} + {self._bins[j]} AS k{j}" for j in columns)
        rows = (
            f"{self._rows(router, columns)} AND v.h = 0 AND v.n IN "
            f"({_listed(np.unique(keys // self.n_bins))})"
        )
        if zipped := self._table.engine.explode_pairs:
            pairs = zipped.format(
                keys=", ".join(f"u.k{j}" for j in columns),
                values=", ".join(f"u.x{j}" for j in columns),
                pairs=", ".join(f"u.k{j}, u.x{j}" for j in columns),
                n=len(columns),
            )
            spread = f"SELECT {pairs}, u.y, u.w FROM (SELECT v.y, v.w, {own} FROM {rows}) AS u"
        else:
            spread = (
                f"SELECT {_picked('k', columns)} AS k, {_picked('x', columns)} AS x, u.y, u.w "
                f"FROM (SELECT v.y, v.w, {own} FROM {rows}) AS u, {_index(columns)}"
            )
        return self._counted(
            f"SELECT * FROM ({spread}) AS p WHERE p.k IN ({_listed(keys)})", by_value=True
        )

    def leaves(self, router: Model) -> Counts:
        """A key is 2 x node, plus 1 for the rows that are held out."""
        return self._counted(f"SELECT 2 * v.n + v.h AS k, v.y, v.w FROM {self._rows(router, ())}")

    def _rows(self, router: Model, columns: Sequence[int]) -> str:
        """The usable rows as `v`, with a WHERE that may go on. `router` predicts a row's node."""
        query = Query(router, self._dialect, names={PREDICTION: _NODE}, outputs=[PREDICTION])
        source = f"(\n{query.select(self._table.sql)})" if router.n_rules else self._table.sql
        node = self._dialect.as_whole(f"t.{_NODE}" if router.n_rules else "0")
        target = self._target if self.n_classes else f"{self._target} - {self._double(self.center)}"
        values = "".join(f", {self._values[j]} AS x{j}" for j in columns)
        return (
            f"(SELECT {node} AS n, {target} AS y, {self._weight or 1} AS w, {self._is_held} AS "
            f"h{values} FROM {source} AS t) AS v WHERE v.y IS NOT NULL AND v.w > 0"
        )

    def _counted(self, rows: str, by_value: bool = False) -> Counts:
        weight, classes = "g.w * " * bool(self._weight), max(self.n_classes, 1)
        wanted = {"key": f"g.k * {classes} + g.y" if self.n_classes else "g.k"} | (
            {"value": "g.x"} if by_value else {}
        )
        grouped, wanted["rows"] = ", ".join(wanted.values()), "COUNT(*)"
        wanted |= {"weight": "SUM(g.w)"} if self._weight else {}
        if not self.n_classes:
            wanted |= {
                "amount": f"SUM({weight}g.y)",
                "squares": f"SUM({weight}g.y * g.y)",
                "lowest": "MIN(g.y)",
                "highest": "MAX(g.y)",
            }
        listed = ", ".join(f"{text} AS rb_{name}" for name, text in wanted.items())
        self.n_queries += 1
        arrays = self._table.engine.fetch_columns(
            f"SELECT {listed} FROM ({rows}) AS g GROUP BY {grouped}"
        )
        found = {
            name: np.asarray(array, float) for name, array in zip(wanted, arrays, strict=False)
        } or dict.fromkeys(wanted, np.zeros(0))
        if not np.isfinite(found.get("squares", 0.0)).all():
            raise RulebookError(
                "The target holds a number that is infinite or too large. Correct it, or leave "
                "its row out."
            )
        key, label = np.divmod(found.pop("key").astype(np.int64), classes)
        found = (
            dict.fromkeys(Counts._fields[2:], np.zeros(len(key)))
            | {"weight": found["rows"]}
            | found
        )
        order = np.lexsort((label, found["value"], key))
        return Counts(
            key[order], label[order], **{name: part[order] for name, part in found.items()}
        )


def _listed(numbers: Sequence[int] | Integers) -> str:
    return ", ".join(str(int(number)) for number in numbers)


def _index(columns: Sequence[int]) -> str:
    return f"({' UNION ALL '.join(f'SELECT {j} AS j' for j in columns)}) AS i"


def _picked(name: str, columns: Sequence[int]) -> str:
    return f"CASE i.j {' '.join(f'WHEN {j} THEN u.{name}{j}' for j in columns)} END"
