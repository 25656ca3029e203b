"""Every learner behind one protocol, by the name that `algorithm` gives it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple, Protocol

from rulebook.display import listing
from rulebook.distillation.options import DistillOptions
from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.learners.options import ALGORITHMS
from rulebook.options import option_name
from rulebook.scorecards.options import ScorecardOptions
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.training.dataset import Dataset
from rulebook.training.keeping import as_declared_in, put_beneath
from rulebook.training.options import TREES, DatasetOptions
from rulebook.training.prepare import prepare
from rulebook.training.record import with_record
from rulebook.training.result import Training
from rulebook.trees.fit import fit_tree, prepare_fit
from rulebook.trees.options import ENSEMBLES, FitOptions


class Prepare(Protocol):
    def __call__(
        self,
        data: Any,
        target: str,
        options: Any,
        reading: ReadOptions | None = None,
        *,
        aside: Iterable[str] = (),
    ) -> Dataset:
        """Read and check a table. Columns in `aside` are read, but are not inputs."""


class Learner(NamedTuple):
    """`learn` serves a prepared data set, or any part of one."""

    options: type[DatasetOptions]
    prepare: Prepare
    learn: Callable[[Dataset, Any], Training]


def learner_for(algorithm: str) -> Learner:
    """Only the learner that is asked for is imported."""
    if algorithm in TREES:
        return Learner(FitOptions, prepare_fit, fit_tree)
    if algorithm in ENSEMBLES:
        from rulebook.ensembles.fit import fit_ensemble

        return Learner(FitOptions, prepare_fit, fit_ensemble)
    if algorithm == DistillOptions.algorithm:
        from rulebook.distillation.distill import distill_dataset

        return Learner(DistillOptions, prepare, distill_dataset)
    if algorithm == ScorecardOptions.algorithm:
        from rulebook.scorecards.learner import learn_card

        return Learner(ScorecardOptions, prepare, learn_card)
    known = listing(ALGORITHMS, joiner="or")
    raise RulebookError(f"{option_name('algorithm')} cannot be {algorithm!r}. It must be {known}.")


def options_for(chosen: Mapping[str, Any]) -> Any:
    """Options by name, as those of the learner that `algorithm` names; by default, CART."""
    algorithm = chosen.get("algorithm", FitOptions.algorithm)
    if algorithm == "mine":
        raise RulebookError("Mined rules are measured on held-out rows by `mine` itself.")
    group = learner_for(algorithm).options
    own = {declared.name for declared in fields(group)}
    if foreign := sorted(chosen.keys() - own - {"algorithm"}):
        raise RulebookError(
            f"{option_name(foreign[0])} does not apply to the algorithm `{algorithm}`."
        )
    return group(**{name: value for name, value in chosen.items() if name in own})


def fit_model(
    data: Any,
    target: str,
    options: Any,
    reading: ReadOptions | None = None,
    keep: Model | None = None,
) -> tuple[Model, Any]:
    """The model, with the record of its fit, and the learner's `Training`."""
    learner = learner_for(options.algorithm)
    if keep is not None:
        data = as_declared_in(keep, open_table(data, reading))
    dataset = learner.prepare(data, target, options, reading)
    training = with_record(learner.learn(dataset, options), options, dataset)
    if keep is not None:
        put_beneath(keep, training, data)
    return training.model, training
