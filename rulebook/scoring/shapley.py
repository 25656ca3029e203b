"""A model's score as a base plus each input's Shapley value."""

from __future__ import annotations

from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers
from rulebook.compile.steps import Steps, steps_as_written, steps_of
from rulebook.errors import RulebookError
from rulebook.ir.flat import Branches, member_tree
from rulebook.ir.model import Model
from rulebook.ir.reasons import has_support
from rulebook.ir.rules import Combine, Link, RuleList
from rulebook.language.words import quoted
from rulebook.scoring.derived import encode_columns
from rulebook.scoring.predict import member_amounts, predictor_of
from rulebook.scoring.shapley_kernels import (
    BLOCK,
    Forest,
    add_contributions,
    leaf_weights,
    measure_edges,
    unfolded,
)
from rulebook.solver.definitions import input_names
from rulebook.tables.sample import read_weights
from rulebook.tables.table import Table
from rulebook.threads import in_parallel, thread_count

MOST_PATHS = 2_000_000  # through a list that is no tree
_ROWS_AT_ONCE = 32 * BLOCK


class Values(NamedTuple):
    contributions: Floats  # rows x used inputs
    base: Floats
    toward: Integers  # the class whose score it is


class Shapley:
    """An input that is left out goes each way as the rows of the `background` do.

    Without one, the file's supports stand for them; without those, both ways count alike.
    """

    def __init__(self, model: Model, background: Table | None = None) -> None:
        self.model, self.names = model, [declared.name for declared in model.used_inputs]
        lists = (
            model.lists
            if model.ensemble
            else [RuleList(tuple(model.named_rules), model.lists[0].otherwise)]
        )
        steps = [
            steps_as_written(one, model.symbols)
            if model.ensemble
            else steps_of(one.rules, model.symbols)
            for one in lists
        ]
        self._branches, firsts = _joined(steps)
        trees = [_as_tree(one) for one in steps]
        sizes = np.cumsum([0, *(len(step) for step, _, _ in trees)])
        self._steps = [step for step, _, _ in trees]
        split = np.concatenate(
            [
                np.where(step < 0, -1, step + first)
                for step, first in zip(self._steps, firsts, strict=True)
            ]
        )
        parent = np.concatenate(
            [
                np.where(up < 0, -1, up + size)
                for (_, up, _), size in zip(trees, sizes, strict=False)
            ]
        )
        self._credit, player_of = self._players()
        player = np.append(player_of[self._branches.column], 0)[
            np.where(parent < 0, -1, split[parent])
        ]
        depth, earlier = np.zeros((2, len(split)), np.int64)
        share, passing = np.ones((2, len(split)))
        self._forest = Forest(
            split,
            depth,
            np.concatenate([side for _, _, side in trees]),
            player,
            earlier,
            share,
            passing,
        )
        supports = (
            [_supports(one, step) for one, step in zip(lists, self._steps, strict=True)]
            if has_support(model)
            else [None]
        )
        self.is_measured = background is not None or all(one is not None for one in supports)
        if background is not None:
            weight = leaf_weights(
                split,
                parent,
                self._branches,
                self._encoded(background),
                np.ascontiguousarray(read_weights(background, background.weights), float),
            )
        else:
            weight = (
                np.concatenate([one for one in supports if one is not None])
                if self.is_measured
                else np.zeros(len(split))
            )
        self._reach = np.zeros(len(split))
        n_players = measure_edges(self._forest, parent, weight, self._reach)
        points, weights = np.polynomial.legendre.leggauss((n_players + 1) // 2 or 1)
        self._quadrature = (points + 1) / 2, weights / 2, int(self._forest.depth.max()) + 1
        self._toward = cache(self._trees_toward)

    def _players(self) -> tuple[Floats, Integers]:
        """Each player's share for each input. A let of several inputs is one, which they share."""
        players: dict[frozenset[str], int] = {}
        player_of = np.zeros(len(self.model.symbols.variables), np.int64)
        for variable in self.model.used_variables:
            player_of[variable.index] = players.setdefault(input_names([variable]), len(players))
        credit = [[(name in sources) / len(sources) for name in self.names] for sources in players]
        return np.array(credit or [[]], float), player_of

    def _encoded(self, table: Table) -> Floats:
        encoded = np.zeros((len(self.model.symbols.variables), table.n_rows))
        for variable, values in encode_columns(self.model.used_variables, table).items():
            encoded[variable.index] = values
        return encoded

    def _trees_toward(self, toward: int) -> tuple[Forest, Floats, float]:
        """The trees that add to this class's score, their leaves' values, and the base."""
        model, ensemble = self.model, self.model.ensemble
        n_classes = len(model.target.classes)
        blend = np.eye(n_classes or 1)[toward]
        if ensemble is None:
            values, shares = predictor_of(model).outcomes
            certain = (values == toward) * 1.0 if n_classes else values
            amounts, start = (
                [
                    certain
                    if shares is None
                    else np.where(np.isnan(shares[:, toward]), certain, shares[:, toward])
                ],
                0.0,
            )
        else:
            if ensemble.combine is not Combine.SUM:
                blend = blend / ensemble.total_weight
            elif n_classes == 2:
                blend = (2 * blend - 1) * ensemble.steepness
            added = (
                member_amounts(ensemble, member, model.target.classes)
                for member in ensemble.members
            )
            amounts = [
                (own * blend[first[:, None] + np.arange(own.shape[1])]).sum(axis=1)
                for first, own in added
            ]
            start = float(blend @ ensemble.starting_scores(model.target.classes))
        parts = [
            np.where(step < 0, own[~np.minimum(step, -1)], 0.0)
            for own, step in zip(amounts, self._steps, strict=True)
        ]
        value, kept = (
            np.concatenate(parts),
            np.concatenate([np.full(len(part), part.any()) for part in parts]),
        )
        forest = self._forest if kept.all() else Forest(*(part[kept] for part in self._forest))
        return forest, value[kept], start + float(value @ self._reach)

    def values(self, table: Table, toward: int | None = None) -> Values:
        """Toward the event, else the last of two classes, else the class that each row gets.

        A row that an override takes from an ensemble has NaN.
        """
        model, n_classes = self.model, len(self.model.target.classes)
        toward = model.event_class if toward is None else toward
        toward = max(n_classes - 1, 0) if toward is None and n_classes <= 2 else toward
        is_overridden = bool(model.ensemble and model.overrides)
        scores = predictor_of(model).score(table) if toward is None or is_overridden else None
        classes = (
            np.full(table.n_rows, toward)
            if scores is None or toward is not None
            else scores.decision
        )
        found = Values(np.empty((table.n_rows, len(self.names))), np.empty(table.n_rows), classes)
        threads = thread_count() if table.n_rows > BLOCK else 1
        size = max(min(_ROWS_AT_ONCE, -(-table.n_rows // threads)), 1)
        for own in np.unique(classes).tolist() if toward is None else [toward]:
            rows = np.flatnonzero(classes == own)
            parts = (rows[first : first + size] for first in range(0, len(rows), size))
            in_parallel(partial(self._fill, found, table, self._toward(own)), parts, threads)
        if scores is not None and is_overridden:
            found.contributions[scores.rule >= 0] = found.base[scores.rule >= 0] = np.nan
        return found

    def _fill(
        self, found: Values, table: Table, trees: tuple[Forest, Floats, float], rows: Integers
    ) -> None:
        (forest, value, base), out = trees, np.zeros((len(self._credit), len(rows)))
        encoded = self._encoded(table if len(rows) == table.n_rows else table.take(rows))
        add_contributions(forest, self._branches, value, *self._quadrature, encoded, out)
        # Not a matrix product, whose rounding would depend on the number of rows.
        players, names = self._credit.nonzero()
        shared = np.zeros((len(self.names), len(rows)))
        if len(set(names.tolist())) == len(names):
            shared[names] = out[players] * self._credit[players, names, None]
        else:
            np.add.at(shared, names, out[players] * self._credit[players, names, None])
        found.contributions[rows], found.base[rows] = shared.T, base

    def scale(self, toward: int) -> str:
        """What the score is."""
        classes, ensemble = self.model.target.classes, self.model.ensemble
        if not classes:
            link = ensemble and ensemble.link
            return {None: "", Link.EXP: "log of the "}.get(link, "log-odds of the ") + "prediction"  # type: ignore[arg-type]
        if ensemble is None or ensemble.combine is Combine.MEAN:
            measure = "probability"
        elif ensemble.combine is Combine.VOTE:
            measure = "share of the vote"
        else:
            measure = "score" if len(classes) != 2 else "log-odds" if ensemble.link else "margin"
        return f"{measure} for {quoted(classes[toward])}"


def _joined(steps: list[Steps]) -> tuple[Branches, Integers]:
    """All the splits, on the variables' own numbers; and where each list's start."""
    kinds = (np.int64, np.float64, bool, np.int64, np.int64, np.int64, bool)
    parts, n_labels = [], 0
    for variables, _, branches in steps:
        own = Branches(*map(np.asarray, branches, kinds))
        indices = np.array([0 if one is None else one.index for one in variables], np.int64)
        starts = np.where(own.label_start < 0, -1, own.label_start + n_labels)
        parts.append(own._replace(column=indices[own.column], label_start=starts))
        n_labels += len(own.label_left)
    firsts = np.cumsum([0, *(len(one.column) for one in parts[:-1])])
    return Branches(*map(np.concatenate, zip(*parts, strict=True))), firsts


def _as_tree(steps: Steps) -> tuple[Integers, Integers, Any]:
    left, right = (
        np.asarray(side, np.int64) for side in (steps.branches.left, steps.branches.right)
    )
    children, size = np.concatenate([left, right]), 2 * len(left) + 1
    if (
        np.bincount(children[children >= 0], minlength=1).max() > 1
        or (children >= 0).sum() != len(left) - 1
    ):
        paths: dict[int, int] = {}
        for step in reversed(range(len(left))):
            paths[step] = paths.get(int(left[step]), 1) + paths.get(int(right[step]), 1)
        if (size := 2 * paths.get(steps.start, 1) - 1) > 2 * MOST_PATHS:
            raise RulebookError(
                f"A row has more than {MOST_PATHS:,} ways through these rules, which is too many "
                "for exact Shapley values. Use `explain`, or shorten the list with `simplify`."
            )
    return unfolded(steps.start, left, right, size)


def _supports(listed: RuleList, step: Integers) -> Floats | None:
    """Each node's, unless a rule is reached in several ways."""
    tree = member_tree(listed)
    stated = (
        tree.support[tree.leaves]
        if tree and tree.support is not None
        else np.array([o.support for o in listed.outcomes], float)
    )
    if np.isnan(stated).any() or np.bincount(~step[step < 0]).max() > 1:
        return None
    return np.where(step < 0, stated[~np.minimum(step, -1)], 0.0)
