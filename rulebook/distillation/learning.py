"""Choosing a list's price and limits, searching for it, and writing it down as a model."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from numbers import Integral

import numpy as np

from rulebook.distillation.layout import Rows, Terms
from rulebook.distillation.lesson import Lesson
from rulebook.distillation.options import MOST_CONDITIONS, DistillOptions
from rulebook.distillation.search import Found, improve
from rulebook.distillation.teachers import Teacher
from rulebook.distillation.thresholds import settle
from rulebook.distillation.writing import write_model
from rulebook.ir.model import Model
from rulebook.threads import in_parallel
from rulebook.trees.fitting import fit_problem
from rulebook.trees.options import FitOptions
from rulebook.trees.problem import Problem

# A condition must save this share of what a lone `else` loses. With many classes that loss is
# nearly everything, so no more than _LOSS_CEILING of all that is at stake is counted.
_PRICE, _LOSS_CEILING = 0.0028, 0.33
_CHANCE_ROWS = 5  # it must also save more rows than chance would, as when a class is rare
# For a number, all the conditions allowed together cost this share of its variance.
_NUMBER_BUDGET, _MOST_FOR_NUMBERS = 0.03, 200
# A size that the user names lowers the price, by as many times as it exceeds a small one.
_SMALL_SIZE, _MOST_DISCOUNT = 2, 8
_LONGEST_RULE = 6
_ROWS_FOR_A_MEAN = 3  # the least support for a number, unless the table is tiny
_LARGE_TABLE = 20_000

_SKETCHES, _FINALISTS = 4, 2
_SKETCH_MOVES, _FINAL_MOVES, _MOVES_PER_CONDITION = 3000, 500, 120
_FINAL_WORK = 400_000_000  # moves x rows, for a short list
_SKETCH_HEAT, _FINAL_HEAT = 0.8, 0.5  # times the price
_LIMIT_HEAT = 0.03  # times the loss that each allowed rule could remove
STEPS = 1 + _SKETCHES + _FINALISTS  # of progress, for the lesson and one list


class ListLearner:
    """Learns lists of any size from one problem, whose teacher is asked only once."""

    def __init__(
        self,
        problem: Problem,
        options: DistillOptions,
        teacher: Teacher,
        advance: Callable[[], None],
    ) -> None:
        self.problem, self.options = problem, options
        self._teacher, self._advance = teacher, advance
        self._seed = options.random_state or 0

    @cached_property
    def _lesson(self) -> Lesson:
        lesson = Lesson(self.problem, self._teacher, self._seed)
        self._advance()
        return lesson

    def learn(self, size: int | None) -> Model:
        """A list of at most `size` conditions or, given None, of the size that pays."""
        problem = self.problem
        is_trivial = not problem.inputs or np.ptp(problem.sample.y) == 0
        if is_trivial or 0 in (size, self.options.max_rules) or self._lesson.baseline_loss <= 0:
            return write_model(problem, [])
        terms = self._terms(size)
        rules = settle(self._search(terms), self._lesson, terms)
        return write_model(problem, [[(t.column, t.values) for t in tests] for tests in rules])

    def _terms(self, size: int | None) -> Terms:
        lesson, options, least = self._lesson, self.options, self.options.min_samples_leaf
        if self.problem.target.classes:
            price = _PRICE * min(lesson.baseline_loss, _LOSS_CEILING * lesson.stakes)
            price = max(price, _CHANCE_ROWS * lesson.row_stake)
            price /= float(np.clip((size or 0) / _SMALL_SIZE, 1, _MOST_DISCOUNT))
            size = MOST_CONDITIONS if size is None else size
        else:
            size = min(self._half_a_tree(), _MOST_FOR_NUMBERS) if size is None else size
            price = _NUMBER_BUDGET / max(size, 10)
            least = least or min(_ROWS_FOR_A_MEAN, self.problem.n_rows // 10)
        least = least or 1
        support = least if isinstance(least, Integral) else math.ceil(least * self.problem.n_rows)
        return Terms(
            price,
            int(min(options.max_rules or size, size)),
            int(max(min(options.max_conditions_per_rule or _LONGEST_RULE, size), 1)),
            int(size),
            int(min(support, self.problem.n_rows + 1)),
        )

    def _half_a_tree(self) -> int:
        """More conditions nearly always fit a number a little better, so a price is not enough.

        A tree can be written as a list with about half its conditions, so that many will do.
        """
        # On a large table it is enough to know that the tree passes the most we would spend.
        leaves = _MOST_FOR_NUMBERS // 2 if self.problem.n_rows > _LARGE_TABLE else None
        options = FitOptions(max_leaf_nodes=leaves, random_state=self._seed)
        tree, _ = fit_problem(self.problem, options)
        return tree.n_conditions // 2

    def _search(self, terms: Terms) -> Found:
        """Several quick searches on some of the rows, then the best of them again on all."""
        lesson = self._lesson
        # Under a tight limit each condition earns far more than its price, and so must the heat.
        heat = max(terms.price, _LIMIT_HEAT * lesson.baseline_loss / max(terms.max_rules, 1))
        support = math.ceil(terms.min_support * lesson.sketch.n_real / lesson.rows.n_real)
        starts = [Found()] * _SKETCHES
        sketching = terms._replace(min_support=support)
        sketches = self._improve(
            starts, lesson.sketch, sketching, _SKETCH_MOVES, _SKETCH_HEAT * heat
        )
        moves = _FINAL_MOVES + _MOVES_PER_CONDITION * sketches[0].size
        affordable = _FINAL_WORK / len(lesson.rows.worth) / (1 + sketches[0].size / 100)
        moves = min(moves, max(int(affordable), _FINAL_MOVES))
        finalists = sketches[:_FINALISTS]
        return self._improve(finalists, lesson.rows, terms, moves, _FINAL_HEAT * heat)[0]

    def _improve(
        self, starts: list[Found], rows: Rows, terms: Terms, moves: int, heat: float
    ) -> list[Found]:
        """A search from each start, best result first."""

        def search(index: int) -> Found:
            random = np.random.default_rng([self._seed, len(starts), index])
            found = improve(starts[index], rows, terms, moves, heat, random)
            self._advance()
            return found

        results = in_parallel(search, range(len(starts)), self.problem.threads)
        return sorted(results, key=lambda found: -found.score)
