"""Rulebooks as scikit-learn estimators. Their parameters are the options of `fit` and `distill`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from rulebook.book import Rulebook
from rulebook.distillation.training_set import savings
from rulebook.errors import RulebookError
from rulebook.ir.schema import Input, Kind
from rulebook.learners.options import option_class
from rulebook.learners.registry import fit_model, options_for
from rulebook.options import given_options
from rulebook.scoring.predict import Scores, predictor_of, score_data
from rulebook.tables.arrow import Cells, Factorized
from rulebook.tables.io.memory import from_objects
from rulebook.tables.io.open import open_table
from rulebook.tables.raw_table import RawTable, with_column


def _parameters(name: str, tasks: set[str], without: set[str]) -> Any:
    """A base class whose `__init__` takes each option that applies to one of these tasks."""
    without = {*without, "threshold"}
    return option_class(
        name,
        lambda option, limits: (
            option not in without and not tasks.isdisjoint(limits.get("tasks", tasks))
        ),
    )


_ClassParameters = _parameters("_ClassParameters", {"class"}, {"task", "sample_weight"})
_NumberParameters = _parameters(
    "_NumberParameters", {"regression", "poisson", "survival"}, {"sample_weight"}
)


class _RuleEstimator(BaseEstimator):
    rulebook_: Rulebook

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of all the gain. A distilled list has none."""
        check_is_fitted(self)
        importance = self.rulebook_.training.importance
        gains = np.array([importance.get(name, 0.0) for name in self._columns])
        return np.asarray(gains / (gains.sum() or 1.0))

    def _fit(self, X: Any, y: Any, sample_weight: Any, task: str | None) -> Self:
        inputs = self._source(X, reset=True)
        target = getattr(y, "name", None)
        target = target if isinstance(target, str) and target else "target"
        while target.casefold() in map(str.casefold, inputs.names):
            target += "_"
        y = column_or_1d(y, warn=True)
        check_consistent_length(range(inputs.n_rows), y)
        data = with_column(inputs, target, self._answers(y))
        if task == "class" and isinstance(self.classes_[0], str):  # exactly as they are spelled
            data.declared = {target: Input(target, Kind.LABELS, tuple(self.classes_.tolist()))}
        options = self._options(sample_weight, task)
        self.rulebook_ = Rulebook(*fit_model(data, target, options))
        self._columns = inputs.names
        return self

    def _options(self, sample_weight: Any, task: str | None) -> Any:
        given = given_options(self)
        given.update(sample_weight=sample_weight, task=task)
        if isinstance(self.random_state, np.random.RandomState):
            given["random_state"] = self.random_state.randint(2**31 - 1)
        return options_for(given)

    def _source(self, X: Any, reset: bool) -> RawTable:
        """Frames keep their types. Columns go by position, as scikit-learn's do."""
        if not hasattr(X, "columns"):
            cells = np.array(X, object) if isinstance(X, list | tuple) else X
            X = check_array(cells, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        source = open_table(X)
        return source if reset else replace(source, names=self._columns)

    def _scores(self, X: Any) -> Scores:
        check_is_fitted(self)
        return score_data(self.rulebook_.model, self._source(X, reset=False))


class RuleClassifier(ClassifierMixin, _ClassParameters, _RuleEstimator):  # type: ignore[misc, valid-type]
    """Learns rules for classes from raw columns: labels, dates and gaps need no encoding.

    The parameters are the options of `rulebook.fit` and, with `algorithm="distill"` or
    `"scorecard"`, those of that function. After `fit`, `rulebook_` holds the rules.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._fit(X, y, sample_weight, "class")
        places = {label: place for place, label in enumerate(self.classes_.tolist())}
        self._places = np.array([places[label] for label in self.rulebook_.classes])
        self._adjusted = None
        if self.class_weight is not None or self.costs is not None:
            self._adjusted = _adjusted_shares(self.rulebook_)
        return self

    def _answers(self, y: NDArray[Any]) -> Cells:
        # The check sorts, which on a long column of text takes longer than the fit.
        check_classification_targets(y[:20] if y.dtype.kind in "OU" else y)
        codes, self.classes_ = pd.factorize(y, sort=True)
        if codes.min() < 0:
            raise RulebookError("y has missing values. Leave those rows out.")
        return Factorized(from_objects(self.classes_.tolist()), codes)

    def predict(self, X: Any) -> NDArray[Any]:
        decision = self._scores(X).decision
        return np.asarray(self.classes_[self._places].take(decision))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The rules' shares, adjusted for class weights and costs so that the largest decides."""
        scores = self._scores(X)
        shares = scores.probabilities if self._adjusted is None else self._adjusted[scores.rule]
        assert shares is not None
        if np.array_equal(self._places, range(len(self.classes_))):
            return shares
        spread = np.zeros((len(shares), len(self.classes_)))
        spread[:, self._places] = shares
        return spread


def _adjusted_shares(book: Rulebook) -> NDArray[np.float64] | None:
    """For each rule, what each decision would save. An ensemble's scores allow for that already."""
    if book.model.ensemble:
        return None
    decided, shares = predictor_of(book.model).outcomes
    assert shares is not None
    saved: NDArray[np.float64] = shares @ savings(book.training.task)
    # Printed shares are rounded, which may tip a near tie, and some rules may save nothing at all.
    rules = np.arange(len(saved))
    tipped = rules[(saved.argmax(axis=1) != decided) | ~saved.any(axis=1)]
    saved[tipped, decided[tipped]] = saved[tipped].max(axis=1) * (1 + 1e-9) + 1e-300
    saved /= saved.sum(axis=1, keepdims=True)
    return saved


class RuleRegressor(RegressorMixin, _NumberParameters, _RuleEstimator):  # type: ignore[misc, valid-type]
    """Learns rules for a number from raw columns: labels, dates and gaps need no encoding.

    The parameters are the options of `rulebook.fit` and, with `algorithm="distill"` or
    `"scorecard"`, those of that function. After `fit`, `rulebook_` holds the rules.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        is_implied = self.exposure or self.time
        return self._fit(X, y, sample_weight, self.task or (None if is_implied else "regression"))

    def _answers(self, y: NDArray[Any]) -> Cells:
        return np.asarray(check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"))

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._scores(X).decision
