"""SQL that sends each row through the tree so far, and gives it a key for each column.

A key is node x `n_bins` + bin. Column j has the bins from `first[j]`, and its last is for blanks.
Where bins are cut into parts, that key is multiplied by `PARTS`, and a number above 0 is added
which never falls as the value rises.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from rulebook.databases.learning.bins import bins_for
from rulebook.databases.learning.schema import Schema
from rulebook.databases.sampling import EngineTable
from rulebook.exporters.sql.literals import literal
from rulebook.exporters.sql.query import Query
from rulebook.ir.flat import FlatTree
from rulebook.ir.model import Model
from rulebook.ir.outputs import PREDICTION
from rulebook.ir.schema import Target, TargetKind

PARTS, MOST_PARTS_A_BIN = 2**21, 4096
_NODE = "rb_tree_node"


class Keys:
    """Rows go through the tree's own export. A tree's value is the number of the node.

    `response` is the SQL for a row's target `y`, its weight `w`, and `h`: 1 if it is held out.
    """

    def __init__(self, table: EngineTable, schema: Schema, response: str) -> None:
        dataset = schema.dataset
        self._table, self._dialect, self._response = table, table.engine.dialect, response
        self._inputs = dataset.inputs
        self._values = [
            schema.encoded(dataset.table.columns[name].declared) for name in dataset.input_names
        ]
        self.bins = [
            bins_for(one, dataset.table.columns[one.name].values) for one in dataset.inputs
        ]
        self.first = [0, *accumulate(bins.size + 1 for bins in self.bins)]
        self.n_bins = self.first[-1]

    def leaves(self, tree: FlatTree) -> str:
        """The usable rows, with `n`, `y`, `w` and `h`."""
        return f"SELECT * FROM {self._rows(tree, ())}"

    def spread(
        self, tree: FlatTree, columns_of: Mapping[int, Sequence[int]], parts: int, values: bool
    ) -> str:
        """`k`, `y`, `w` and, with `values`, `x`: for at least these columns of these nodes."""
        columns, engine = sorted(set().union(*columns_of.values())), self._table.engine
        own = ", ".join(f"v.x{j}, {self._key(j, parts)} AS k{j}" for j in columns)
        rows = (
            f"(SELECT v.y, v.w, {own} FROM {self._rows(tree, columns)} "
            f"AND v.h = 0 AND v.n IN ({listed(columns_of)})) AS u"
        )
        picked = []
        for name in ("k", "x") if values else ("k",):
            each = ", ".join(f"u.{name}{j}" for j in columns)
            whens = " ".join(f"WHEN {j} THEN u.{name}{j}" for j in columns)
            text = engine.explode.format(each) if engine.explode else f"CASE i.j {whens} END"
            picked.append(f"{text} AS {name}")
        if not engine.explode:
            rows += f", ({' UNION ALL '.join(f'SELECT {j} AS j' for j in columns)}) AS i"
        return f"SELECT {', '.join(picked)}, u.y, u.w FROM {rows}"

    def only(self, spread: str, condition: str) -> str:
        return f"SELECT * FROM ({spread}) AS p WHERE {condition}"

    def _rows(self, tree: FlatTree, columns: Sequence[int]) -> str:
        """The usable rows as `v`, with a WHERE that may go on."""
        source, node = self._table.sql, "0"
        if len(tree.leaves) > 1:
            router = Model(Target("rb_leaf", TargetKind.NUMBER), self._inputs, tree.as_member())
            query = Query(router, self._dialect, names={PREDICTION: _NODE}, outputs=[PREDICTION])
            source, node = f"(\n{query.select(source)})", f"t.{_NODE}"
        values = "".join(f", {self._values[j]} AS x{j}" for j in columns)
        return (
            f"(SELECT {self._dialect.as_whole(node)} AS n, {self._response}{values} "
            f"FROM {source} AS t) AS v WHERE v.y IS NOT NULL AND v.w > 0"
        )

    def _key(self, column: int, parts: int) -> str:
        x, bins, start = f"v.x{column}", self.bins[column], self.first[column]
        node = f"v.n * {self.n_bins}"
        blank = f"({node} + {start + bins.size})"
        present = f"({node} + {start} + {x if bins.is_coded else self._step(column, 1)})"
        if parts:
            blank, present = (
                f"{blank} * {PARTS}",
                f"{present} * {PARTS} + 1 + {self._step(column, parts)}",
            )
        return f"CASE WHEN {x} IS NULL THEN {blank} ELSE {present} END"

    def _step(self, column: int, parts: int) -> str:
        """How many steps, each cut in `parts`, a value lies above the first knot."""
        x, bins, dialect = f"v.x{column}", self.bins[column], self._dialect
        knots, last = [f"({literal(knot, dialect)})" for knot in bins.knots], len(bins.knots) - 2

        def search(low: int, high: int) -> str:
            if low < high:
                middle = (low + high + 1) // 2
                below, above = search(low, middle - 1), search(middle, high)
                return f"CASE WHEN {x} < {knots[middle]} THEN {below} ELSE {above} END"
            within = dialect.greatest.format(f"{x}, {knots[0]}") if low == 0 else x
            within = dialect.least.format(f"{within}, {knots[-1]}") if low == last else within
            scale = literal(bins.scales[low] * parts, dialect)
            steps = dialect.as_whole(f"({within} - {knots[low]}) * ({scale})")
            return f"{low * bins.steps * parts} + {steps}"

        return search(0, last)


def listed(numbers: Iterable[int]) -> str:
    return ", ".join(map(str, numbers))
