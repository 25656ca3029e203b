"""Choosing a list's penalty and limits, searching for it, and writing it down as a model."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from numbers import Integral

import numpy as np

from rulebook.distillation.options import MOST_CONDITIONS, DistillOptions
from rulebook.distillation.search.annealing import Found, improve
from rulebook.distillation.search.structs import Constraints, SearchRows
from rulebook.distillation.teachers import Teacher
from rulebook.distillation.thresholds import settle
from rulebook.distillation.to_rules import write_model
from rulebook.distillation.training_set import TrainingSet
from rulebook.ir.model import Model
from rulebook.threads import in_parallel
from rulebook.training.dataset import Dataset
from rulebook.trees.fit import fit_tree
from rulebook.trees.options import FitOptions

# A condition must save this share of what a lone `else` loses. With many classes that loss is
# nearly everything, so no more than _LOSS_CEILING of all that is at stake is counted.
_PENALTY, _LOSS_CEILING = 0.0028, 0.33
_CHANCE_ROWS = 5  # it must also save more rows than chance would, as when a class is rare
# For a number, all the conditions allowed together cost this share of its variance.
_NUMBER_BUDGET, _MOST_FOR_NUMBERS = 0.03, 200
# A size that the user names lowers the penalty, by as many times as it exceeds a small one.
_SMALL_SIZE, _MOST_DISCOUNT = 2, 8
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
        self._seed = options.random_state or 0

    @cached_property
    def _training_set(self) -> TrainingSet:
        training_set = TrainingSet(self.dataset, self._teacher, self._seed)
        self._advance()
        return training_set

    def learn(self, size: int | None) -> Model:
        """A list of at most `size` conditions or, given None, of the size that pays."""
        dataset = self.dataset
        is_trivial = not dataset.inputs or np.ptp(dataset.sample.y) == 0
        if (
            is_trivial
            or 0 in (size, self.options.max_rules)
            or self._training_set.baseline_loss <= 0
        ):
            return write_model(dataset, [])
        constraints = self._constraints(size)
        rules = settle(self._search(constraints), self._training_set, constraints)
        return write_model(dataset, [[(t.column, t.values) for t in tests] for tests in rules])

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
            penalty /= float(np.clip((size or 0) / _SMALL_SIZE, 1, _MOST_DISCOUNT))
            size = MOST_CONDITIONS if size is None else size
        else:
            size = min(self._half_a_tree(), _MOST_FOR_NUMBERS) if size is None else size
            penalty = _NUMBER_BUDGET / max(size, 10)
            least = least or min(_ROWS_FOR_A_MEAN, self.dataset.n_rows // 10)
        least = least or 1
        support = least if isinstance(least, Integral) else math.ceil(least * self.dataset.n_rows)
        return Constraints(
            penalty,
            int(min(options.max_rules or size, size)),
            int(max(min(options.max_conditions_per_rule or _LONGEST_RULE, size), 1)),
            int(size),
            int(min(support, self.dataset.n_rows + 1)),
        )

    def _half_a_tree(self) -> int:
        """More conditions nearly always fit a number a little better, so a penalty is not enough.

        A tree can be written as a list with about half its conditions, so that many will do.
        """
        # On a large table it is enough to know that the tree passes the most we would spend.
        leaves = _MOST_FOR_NUMBERS // 2 if self.dataset.n_rows > _LARGE_TABLE else None
        options = FitOptions(max_leaf_nodes=leaves, random_state=self._seed)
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
        sketching = constraints._replace(min_support=support)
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
