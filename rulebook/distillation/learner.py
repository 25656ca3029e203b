"""Choosing a list's penalty and limits, searching for it, and writing it down as a model."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from rulebook.arrays import Mask
from rulebook.distillation.elimination import supported
from rulebook.distillation.options import MOST_CONDITIONS, DistillOptions
from rulebook.distillation.search.annealing import Found, improve
from rulebook.distillation.search.structs import (
    LOG_LOSS,
    MISTAKES,
    SQUARED,
    Constraints,
    SearchRows,
)
from rulebook.distillation.teachers import Teacher
from rulebook.distillation.thresholds import settle
from rulebook.distillation.to_rules import Tests, write_model
from rulebook.distillation.training_set import TrainingSet, TreeCuts
from rulebook.ensembles.members import leaves_as_printed
from rulebook.ir.model import Model
from rulebook.options import count_of, given
from rulebook.threads import in_parallel
from rulebook.training.constraints import FirstSplit, Limits
from rulebook.training.dataset import Dataset
from rulebook.training.tasks import Classes
from rulebook.trees.defaults import MOST_LEAVES, with_defaults
from rulebook.trees.fit import fit_tree
from rulebook.trees.learner import Learned, TreeLearner
from rulebook.trees.options import FitOptions
from rulebook.trees.structs import CUT
from rulebook.trees.stumps import first_stump, no_first_split
from rulebook.trees.to_rules import flat_tree, short_cuts_of

# A condition must save this share of what a lone `else` loses. With many classes that loss is
# nearly everything, so no more than _LOSS_CEILING of all that is at stake is counted.
_PENALTY, _LOSS_CEILING = 0.0028, 0.33
_CHANCE_ROWS = 5  # it must also save more rows than chance would, as when a class is rare
# For a number, all the conditions allowed together cost this share of its variance.
_NUMBER_BUDGET, _MOST_FOR_NUMBERS = 0.03, 200
# A size that the user names lowers the penalty, by as many times as it exceeds a small one.
_SMALL_SIZE, _MOST_DISCOUNT = 2, 8
# For probabilities, more conditions nearly always help a little, so the list has a budget too.
_LOG_LOSS_PENALTY, _CHANCE_NATS, DEFAULT_SIZE = 0.0003, 0.7, 22
_OBJECTIVES = {None: SQUARED, "mistakes": MISTAKES, "log_loss": LOG_LOSS}
_UNTAUGHT_NATS = 5  # more, where no teacher keeps a rule from fitting rows by chance
_EVENTS_PER_CONDITION = 8
_PURE_SHARE = 0.2  # of the rows; a cut that leaves so many of one class alone is sharp
_LONGEST_RULE = 6
_ROWS_FOR_A_MEAN = 3  # the least support for a number, unless the table is tiny
_LARGE_TABLE = 20_000

_SKETCHES, _FINALISTS = 4, 2
_SKETCH_MOVES, _FINAL_MOVES, _MOVES_PER_CONDITION = 3000, 500, 120
_FINAL_WORK = 400_000_000  # moves x rows, for a short list
_SKETCH_TEMPERATURE, _FINAL_TEMPERATURE = 0.8, 0.5  # times the penalty
_LIMIT_TEMPERATURE = 0.03  # times the loss that each allowed rule could remove
STEPS = 1 + _SKETCHES + _FINALISTS  # of progress, for the training set and one list


class ListLearner:
    """Learns lists of any size from one problem, whose teacher is asked only once."""

    def __init__(
        self,
        dataset: Dataset,
        options: DistillOptions,
        teacher: Teacher,
        advance: Callable[[], None],
    ) -> None:
        self.dataset, self.options = dataset, options
        self._teacher, self._advance = teacher, advance
        self._seed = options.seed
        self._objective = _OBJECTIVES[options.objective]

    @cached_property
    def _tree(self) -> Learned:
        """A cross-validated tree of the classes."""
        task = Classes(np.ones(len(self.dataset.target.classes)))
        plain = self.dataset.changed(task=task, limits=Limits())
        dataset, options, _ = with_defaults(plain, FitOptions(max_leaf_nodes=MOST_LEAVES))
        return TreeLearner(dataset, options).learn(dataset.sample, self._seed, dataset.threads)

    def _sharp_cuts(self) -> TreeCuts:
        if not self.dataset.target.classes:
            return {}
        tree, counts = self._tree.tree, self._tree.summary.counts
        assert counts is not None
        is_pure = counts.max(axis=1) == counts.sum(axis=1)
        is_pure &= counts.sum(axis=1) >= _PURE_SHARE * counts[0].sum()
        splits = tree.splits[tree.parent[1:][is_pure[1:]]]
        cuts = short_cuts_of(splits, self.dataset)
        columns = np.where((splits["form"] == CUT) & np.isfinite(cuts), splits["column"], -1)
        return {column: cuts[columns == column] for column in columns.tolist()}

    @cached_property
    def _training_set(self) -> TrainingSet:
        training_set = TrainingSet(
            self.dataset, self._teacher, self._objective, self._sharp_cuts(), self._seed
        )
        self._advance()
        return training_set

    def learn(self, size: int | None) -> Model:
        """A list of at most `size` conditions or, given None, of the size that pays."""
        first = self.dataset.limits.first_split
        rules = self._rules(size) if first is None else self._on_each_side(first, size)
        return write_model(self.dataset, rules)

    def _rules(self, size: int | None) -> list[Tests]:
        dataset, answers = self.dataset, self._teacher.real_answers(self.dataset)
        is_trivial = not dataset.inputs or not np.ptp(answers, axis=0).any()
        is_barred = 0 in (size, self.options.max_rules)
        ranks_real_rows = size is None and self._objective == LOG_LOSS and answers.ndim == 1
        # An ensemble finds something in any table. A cross-validated tree does not.
        if is_trivial or is_barred or (ranks_real_rows and self._tree.tree.n_leaves == 1):
            return []
        if self._training_set.baseline_loss <= 0:
            return []
        constraints = self._constraints(size)
        rules = settle(self._search(constraints), self._training_set, constraints)
        if ranks_real_rows:
            rules = supported(rules, dataset)
        return [[(test.column, test.values) for test in tests] for tests in rules]

    def _on_each_side(self, first: FirstSplit, size: int | None) -> list[Tests]:
        """The smaller side's rules, each with that side's condition, then the other side's."""
        dataset, options = self.dataset, self.options
        root = first_stump(
            dataset,
            FitOptions(min_samples_leaf=options.min_samples_leaf, first_split=options.first_split),
        )
        if 0 in (size, options.max_rules):
            raise no_first_split(options.first_split)
        values = flat_tree(root, dataset, np.zeros(3)).left_values(0)
        is_inside = leaves_as_printed(root, dataset, dataset.sample.rows) == 1
        if is_inside.mean() > 0.5:
            values, is_inside = ~values, ~is_inside
        free = dataset.changed(limits=replace(dataset.limits, first_split=None))
        budget, most_rules = (
            given(size, DEFAULT_SIZE) - 1,
            given(options.max_rules, MOST_CONDITIONS) - 1,
        )

        def side(rows: Mask, size: int, max_rules: int, length: int) -> list[Tests]:
            limited = replace(options, max_rules=max_rules, max_conditions_per_rule=max(length, 1))
            return ListLearner(free.take(rows), limited, self._teacher, self._advance)._rules(
                size * bool(length)
            )

        length = options.max_conditions_per_rule or _LONGEST_RULE
        inside = side(is_inside, budget // 4, most_rules // 2, length - 1)
        budget -= sum(len(tests) + 1 for tests in inside)
        outside = side(~is_inside, budget, most_rules - len(inside), length)
        return [*([(first.column, values), *tests] for tests in [*inside, []]), *outside]

    def _constraints(self, size: int | None) -> Constraints:
        training_set, options, least = (
            self._training_set,
            self.options,
            self.options.min_samples_leaf,
        )
        if self.dataset.target.classes:
            penalty = _PENALTY * min(
                training_set.baseline_loss, _LOSS_CEILING * training_set.stakes
            )
            penalty = max(penalty, _CHANCE_ROWS * training_set.row_stake)
            if self._objective == LOG_LOSS:
                nats = _CHANCE_NATS + _UNTAUGHT_NATS * (1 - training_set.trust)
                penalty = max(
                    _LOG_LOSS_PENALTY * training_set.baseline_loss,
                    nats * training_set.row_stake,
                )
            penalty /= float(np.clip((size or 0) / _SMALL_SIZE, 1, _MOST_DISCOUNT))
            size = given(size, self._budget() if self._objective == LOG_LOSS else MOST_CONDITIONS)
        else:
            size = min(self._half_a_tree(), _MOST_FOR_NUMBERS) if size is None else size
            penalty = _NUMBER_BUDGET / max(size, 10)
            least = least or min(_ROWS_FOR_A_MEAN, self.dataset.n_rows // 10)
        least = least or 1
        support = count_of(least, self.dataset.n_rows)
        return Constraints(
            penalty,
            int(min(options.max_rules or size, size)),
            int(max(min(options.max_conditions_per_rule or _LONGEST_RULE, size), 1)),
            int(size),
            int(min(support, self.dataset.n_rows + 1)),
            self.dataset.limits.min_events,
        )

    def _budget(self) -> int:
        """Where the classes are noisy, a few events bear out only a few conditions."""
        counts = np.bincount(self.dataset.sample.y.astype(int))
        events = self.dataset.n_rows - counts.max()
        if self._teacher.real_answers(self.dataset).ndim > 1:
            return DEFAULT_SIZE
        rows_each = max(_EVENTS_PER_CONDITION * self._training_set.trust, 1)
        return min(math.ceil(events / rows_each), DEFAULT_SIZE)

    def _half_a_tree(self) -> int:
        """More conditions nearly always fit a number a little better, so a penalty is not enough.

        A tree can be written as a list with about half its conditions, so that many will do.
        """
        # On a large table it is enough to know that the tree passes the most we would spend.
        leaves = _MOST_FOR_NUMBERS // 2 if self.dataset.n_rows > _LARGE_TABLE else None
        options = FitOptions(prune="1se", max_leaf_nodes=leaves, random_state=self._seed)
        return fit_tree(self.dataset, options).model.n_conditions // 2

    def _search(self, constraints: Constraints) -> Found:
        """Several quick searches on some of the rows, then the best of them again on all."""
        training_set = self._training_set
        # Under a tight limit each condition earns far more than its penalty, and so must the
        # temperature.
        temperature = max(
            constraints.penalty,
            _LIMIT_TEMPERATURE * training_set.baseline_loss / max(constraints.max_rules, 1),
        )
        support = math.ceil(
            constraints.min_support * training_set.sketch.n_real / training_set.rows.n_real
        )
        starts = [Found()] * _SKETCHES
        events = (
            constraints.min_events
            * int(training_set.sketch.is_event.sum())
            // max(int(training_set.rows.is_event.sum()), 1)
        )
        sketching = constraints._replace(min_support=support, min_events=events)
        sketches = self._improve(
            starts, training_set.sketch, sketching, _SKETCH_MOVES, _SKETCH_TEMPERATURE * temperature
        )
        moves = _FINAL_MOVES + _MOVES_PER_CONDITION * sketches[0].size
        affordable = _FINAL_WORK / len(training_set.rows.utility) / (1 + sketches[0].size / 100)
        moves = min(moves, max(int(affordable), _FINAL_MOVES))
        finalists = sketches[:_FINALISTS]
        return self._improve(
            finalists, training_set.rows, constraints, moves, _FINAL_TEMPERATURE * temperature
        )[0]

    def _improve(
        self,
        starts: list[Found],
        rows: SearchRows,
        constraints: Constraints,
        moves: int,
        temperature: float,
    ) -> list[Found]:
        """A search from each start, best result first."""

        def search(index: int) -> Found:
            random = np.random.default_rng([self._seed, len(starts), index])
            found = improve(starts[index], rows, constraints, moves, temperature, random)
            self._advance()
            return found

        results = in_parallel(search, range(len(starts)), self.dataset.threads)
        return sorted(results, key=lambda found: -found.score)
