"""Rule lists packed for the prediction kernel, and run over a table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.compile.steps import Steps, steps_of
from rulebook.intrinsics import addresses
from rulebook.ir.guards import Variable, with_sources
from rulebook.ir.rules import Rule
from rulebook.ir.schema import Kind
from rulebook.ir.semantics import SymbolTable
from rulebook.scoring.derived import encode_columns
from rulebook.scoring.small_tree_kernel import Sweep, as_sweep, run_sweep
from rulebook.scoring.traverse_kernel import MISSING_KEY, NODE, number_keys, run_program
from rulebook.tables.table import Table
from rulebook.threads import in_parallel, thread_count

_CACHED_NODES = 30_000  # a program beyond this is read from memory for each block of rows
_SMALL_BLOCK, _LARGE_BLOCK_KEYS = 512, 1 << 17
_ROWS_PER_THREAD = 30_000  # for one list; fewer do not repay starting a thread
_LEAST_SWEPT_ROWS = 256
_DERIVED_CELLS = 1 << 22  # lets are computed for this many cells at a time


class Amounts(NamedTuple):
    """Leaf i adds `amounts[i]` to the scores from `first_score[i]` on."""

    first_score: NDArray[np.uint32]
    amounts: NDArray[np.float64]


_NO_AMOUNTS = Amounts(np.empty(0, np.uint32), np.empty((0, 0)))
_NO_LEAVES, _NO_SCORES = np.empty((0, 0), np.int32), np.empty((0, 0))


class Program:
    """Each list has a leaf per rule and one for no match; `first_leaf` is where its own begin."""

    def __init__(self, lists: Sequence[Sequence[Rule]], symbols: SymbolTable) -> None:
        all_steps = [steps_of(rules, symbols) for rules in lists]
        bounds = np.cumsum([0, *(len(rules) + 1 for rules in lists)], dtype=np.int32)
        self.first_leaf, self._n_leaves = bounds[:-1], int(bounds[-1])
        used = {steps.variables[c] for steps in all_steps for c in np.unique(steps.branches.column)}
        self._variables = sorted(filter(None, used), key=lambda variable: variable.index)
        self._derivations = with_sources(v for v in self._variables if v.derivation)
        self._other_codes = np.array([_last_code(v) for v in self._variables], np.int64)
        self._sizes = [len(steps.branches.cut) for steps in all_steps]
        n_nodes = self._n_leaves + sum(self._sizes)
        large_block = max(_SMALL_BLOCK, _LARGE_BLOCK_KEYS // max(8, len(self._variables)))
        # Many small lists reread a block, so it should stay in the nearest cache. Otherwise long
        # runs of each column stream from memory twice as fast.
        is_reread = len(lists) > 1 and n_nodes < _CACHED_NODES
        self._block = _SMALL_BLOCK if is_reread else large_block
        self._nodes = np.zeros(n_nodes, NODE)
        self._nodes["sides"][: self._n_leaves] = np.arange(self._n_leaves)[:, None]
        self._roots = np.empty(len(lists), np.uint32)
        self._pack(all_steps)

    def _pack(self, all_steps: list[Steps]) -> None:
        slot_of: dict[Variable | None, int] = {v: slot for slot, v in enumerate(self._variables)}
        tables = [np.zeros(1, np.uint8)]
        first, n_labels = self._n_leaves, 1
        for member, steps in enumerate(all_steps):
            names = np.concatenate(
                [[steps.start], steps.branches.right, steps.branches.left]
            ).astype(np.int64)
            targets = np.where(names < 0, self.first_leaf[member] + ~names, first + names)
            self._roots[member] = targets[0]
            nodes = self._nodes[first : first + len(steps.branches.cut)]
            nodes["sides"] = targets[1:].reshape(2, -1).T
            slots = np.array([slot_of.get(v, 0) for v in steps.variables], np.intp)
            slots = slots[np.asarray(steps.branches.column, np.intp)]
            nodes["keys_at"] = slots * self._block
            _set_tests(nodes, steps, self._other_codes[slots] >= 0, n_labels)
            tables.append(np.asarray(steps.branches.label_left, np.uint8))
            first, n_labels = first + len(nodes), n_labels + len(steps.branches.label_left)
        self._label_left = np.concatenate(tables)

    @cached_property
    def _sweep(self) -> Sweep | None:
        inner, ends = self._nodes[self._n_leaves :], np.cumsum(self._sizes)
        lists = np.column_stack([self.first_leaf, ends - self._sizes, ends, self._roots])
        return as_sweep(inner, inner["keys_at"] // self._block, lists, self._n_leaves)

    def leaves(self, table: Table, n_jobs: int | None = None) -> NDArray[np.int32]:
        """The leaf that each row reaches, as lists x rows."""
        leaves = np.empty((len(self._roots), table.n_rows), np.int32)
        self._run(run_program, (*self._packed, *_NO_AMOUNTS, leaves, _NO_SCORES), table, n_jobs)
        return leaves

    def add(
        self, table: Table, amounts: Amounts, scores: NDArray[np.float64], n_jobs: int | None
    ) -> None:
        """Add each list's amounts, in order, to `scores` (scores x rows)."""
        if table.n_rows >= _LEAST_SWEPT_ROWS and self._sweep:
            self._run(run_sweep, (self._sweep, *amounts, scores), table, n_jobs)
        else:
            self._run(run_program, (*self._packed, *amounts, _NO_LEAVES, scores), table, n_jobs)

    @property
    def _packed(self) -> tuple[Any, ...]:
        return self._nodes, self._label_left, self._roots, self._n_leaves, self._block

    def _run(
        self, run: Callable[..., None], arguments: tuple[Any, ...], table: Table, n_jobs: int | None
    ) -> None:
        def run_rows(start: int) -> None:
            stop = min(start + chunk, table.n_rows)
            arrays = self._arrays(table, start, stop)
            columns = np.empty((len(arrays), 3), np.int64)
            columns[:, :2], columns[:, 2] = addresses(arrays), self._other_codes
            columns[:, 0] -= start * columns[:, 1]  # the kernels count rows from the table's top
            run(columns, *arguments, start, stop)

        worth = table.n_rows * len(self._roots) // _ROWS_PER_THREAD
        threads = min(thread_count(n_jobs), worth) if worth > 1 else 1
        chunk = max(1, -(-table.n_rows // threads))
        if self._derivations:
            chunk = min(chunk, max(self._block, _DERIVED_CELLS // len(self._derivations)))
        in_parallel(run_rows, range(0, table.n_rows, chunk), threads)

    def _arrays(self, table: Table, start: int, stop: int) -> list[NDArray[Any]]:
        if stop - start < table.n_rows:
            part = {n: replace(c, values=c.values[start:stop]) for n, c in table.columns.items()}
            table = Table(part, stop - start)
        derived = encode_columns(self._derivations, table)
        arrays = []
        for variable in self._variables:
            values = (
                derived[variable] if variable.derivation else table.columns[variable.name].values
            )
            if variable.kind is Kind.BOOLEAN:
                values = np.where(values >= 0, values, -1).astype(np.int32)
            arrays.append(values)
        return arrays


def _last_code(variable: Variable) -> int:
    return variable.declared.n_codes - 1 if variable.declared.is_coded else -1


def _set_tests(
    nodes: NDArray[Any], steps: Steps, is_coded: NDArray[np.bool_], labels_at: int
) -> None:
    cut, label_start = (
        np.asarray(steps.branches.cut, np.float64),
        np.asarray(steps.branches.label_start, np.int64),
    )
    by_label = label_start >= 0
    cut = np.where(by_label, -1.0, cut)
    n_codes_left = (np.clip(cut, -1, 2.0**32) + 1).astype(np.uint64)
    past_cut = np.where(is_coded, n_codes_left, number_keys(cut) + np.uint64(1))
    nodes["low"] = np.where(
        np.asarray(steps.branches.missing_left, bool), MISSING_KEY, np.uint64(0)
    )
    nodes["width"] = past_cut - nodes["low"]
    nodes["labels_at"] = np.where(by_label, labels_at + label_start, 0)
