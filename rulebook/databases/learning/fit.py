"""A CART tree from every row of a table that stays in its engine."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rulebook.arrays import Floats, Integers
from rulebook.databases.learning.counting import Counter, Counts
from rulebook.databases.learning.growing import Grower, root_only, router_of
from rulebook.databases.learning.schema import NotCountableError, Schema
from rulebook.databases.sampling import EngineTable
from rulebook.databases.totals import refit_in_engine, rules_in_engine
from rulebook.display import counted, percent
from rulebook.errors import RulebookError
from rulebook.language.identity import with_fit_record
from rulebook.options import given, given_options, option_name, tell
from rulebook.tables.options import ReadOptions
from rulebook.tables.sample import Sample, all_rows, are_counts
from rulebook.training.class_weights import class_task, event_class
from rulebook.training.dataset import Dataset
from rulebook.training.notes import calendar_cautions
from rulebook.training.record import fit_record
from rulebook.training.tasks import Classes, Probabilities, Task
from rulebook.trees.algorithms import growth_for, pruning_of
from rulebook.trees.defaults import defaults_for
from rulebook.trees.learner import Learned
from rulebook.trees.options import FitOptions
from rulebook.trees.prune.cost_complexity import CpTable, collapse_penalties, cp_table
from rulebook.trees.prune.held_out import HeldOut
from rulebook.trees.result import TreeTraining, ranked_importance
from rulebook.trees.split.criteria import has_bin_bounds
from rulebook.trees.to_rules import learned_flat_tree
from rulebook.trees.tree import Tree

# These need the rows themselves.
_OF_ROWS = ("derive", "first_split", "folds", "max_features", "exposure", "time")
_PRUNINGS = ("paired", "1se", "min", "none")


@dataclass(eq=False, repr=False)
class EngineTraining(TreeTraining):
    def _need_rows(self) -> Dataset:
        raise RulebookError(
            "This needs the rows, which stayed in the database. Fit with "
            f"{option_name('sample_rows')}."
        )


class _Groups(NamedTuple):
    """Rows that stand for all those of a leaf and a class. Two stand for a leaf's numbers."""

    sample: Sample
    leaves: Integers
    rows: Floats

    @staticmethod
    def of(counts: Counts, counter: Counter, chosen: Any) -> _Groups:
        key, label, rows, weight, amount, squares = (part[chosen] for part in counts[:6])
        if counter.n_classes:
            return _Groups(Sample(all_rows(len(key)), label.astype(float), weight), key // 2, rows)
        mean = amount / weight
        spread = np.sqrt((squares / weight - mean**2).clip(0))
        y = counter.center + np.concatenate([mean - spread, mean + spread])
        return _Groups(
            Sample(all_rows(len(y)), y, np.tile(weight / 2, 2)),
            np.tile(key // 2, 2),
            np.tile(rows / 2, 2),
        )


def fit_in_engine(
    table: EngineTable, target: str, options: FitOptions, reading: ReadOptions
) -> EngineTraining:
    """Raises `NotCountableError`, before any counting, for a problem that needs its rows."""
    for name in given_options(options).keys() & _OF_ROWS:
        raise NotCountableError(f"{option_name(name)} needs the rows themselves")
    if (
        options.algorithm != "cart"
        or options.missing not in (None, "learn")
        or pruning_of(options) not in _PRUNINGS
        or options.task in ("poisson", "survival")
    ):
        raise NotCountableError(
            "only CART for classes and numbers, with its usual pruning, is counted there"
        )
    least_events, weights = options.min_events_leaf, _weight_column(options)
    if least_events and weights:
        raise NotCountableError(f"{option_name('min_events_leaf')} counts rows, not weights")
    if weights:
        table.check_amounts(weights, "the weight")
    # The sample may hold only one event.
    schema = Schema(table, target, replace(options, min_events_leaf=least_events and 1), reading)
    held_out = None if pruning_of(options) == "none" else schema.is_held_out()
    counter, dataset = Counter(table, schema, weights, held_out), schema.dataset
    counts = counter.leaves(root_only(dataset))
    if not len(counts.key):
        raise RulebookError(f"No row of {table.name} has a target, and a weight above 0.")
    whole, grown_on = (
        _Groups.of(counts, counter, chosen) for chosen in (slice(None), counts.key == 0)
    )
    n_rows, by_class = (
        int(counts.rows.sum()),
        np.bincount(counts.label, counts.rows, counter.n_classes).astype(int),
    )
    defaults = defaults_for(options, n_rows, by_class if counter.n_classes else None)
    chosen, row_weight = (
        replace(options, **defaults),
        1.0 if are_counts(dataset.sample.weight) else float(counts.weight.sum() / n_rows),
    )
    dataset = _for_all_rows(dataset, whole.sample, chosen, row_weight)
    growth = growth_for(dataset, chosen, n_rows)
    scale = dataset.task.growth_scale if isinstance(dataset.task, Classes) else np.ones(1)
    if least_events and dataset.event is not None:
        growth = replace(growth, min_events=(least_events - 1e-6) * scale[dataset.event])
    weight = dataset.task.growth_weight(grown_on.sample)
    params = growth.params(int(grown_on.rows[weight > 0].sum()), float(weight.sum()))
    if not has_bin_bounds(params):
        raise NotCountableError(
            f"{option_name('criterion', growth.criterion)} has no bound for these classes"
        )
    grower = Grower(table, dataset, counter, params, scale)
    tree, nodes = grower.grow()
    amount, counts = _amount(counts), counter.leaves(router_of(tree, dataset))
    is_grown_on = (counts.key % 2 == 0) & (scale[counts.label] > 0)
    reached = np.bincount(counts.key[is_grown_on] // 2, counts.rows[is_grown_on], tree.n_nodes)
    if (
        counts.rows.sum() != n_rows
        or not math.isclose(_amount(counts), amount)
        or (reached != np.array([node.rows for node in nodes]) * tree.is_leaf).any()
    ):
        raise table.changed()
    whole = _Groups.of(counts, counter, slice(None))
    learned = Learned(tree, dataset.task.summarise(tree, whole.leaves, whole.sample), whole.leaves)
    complexity, to_leaf = _pruning(
        tree,
        dataset.task,
        chosen,
        *(_Groups.of(counts, counter, counts.key % 2 == h) for h in (0, 1)),
    )
    learned = learned.collapsed(to_leaf)
    model = dataset.model(learned_flat_tree(learned, dataset).as_partition())
    model = with_fit_record(
        dataset.on_raw_columns(model), record := fit_record(options, dataset) | defaults, None
    )
    if dataset.limits.monotone and chosen.smoothing:  # shrinking may have turned two rules round
        model = with_fit_record(refit_in_engine(table, model).model, record, None)
    tell(
        cautions := [
            *schema.notes,
            *(one for one in dataset.cautions if not one.startswith("Dropped")),
            *calendar_cautions(model, options),
        ]
    )
    notes = (*_notes(table, dataset, whole, counter, held_out is not None), *cautions)
    importance = ranked_importance(learned.tree.importance(len(dataset.inputs)), dataset)
    figures = chosen, learned.tree.n_leaves, importance, complexity
    return EngineTraining(
        model,
        dataset.task,
        notes,
        None,
        *figures,
        measured=rules_in_engine(table, model),
        defaults=defaults,
    )


def _amount(counts: Counts) -> float:
    """A sum that a change in the weights or the target would move."""
    return float(counts.squares.sum() or counts.weight @ (counts.label + 1))


def _weight_column(options: FitOptions) -> str | None:
    if options.sample_weight is None or isinstance(options.sample_weight, str):
        return options.sample_weight
    raise RulebookError(
        f"For a table in a database, {option_name('sample_weight')} names a column."
    )


def _for_all_rows(
    dataset: Dataset, whole: Sample, options: FitOptions, row_weight: float
) -> Dataset:
    """With the event and the class weights that the whole table calls for."""
    if not (classes := dataset.target.classes):
        return dataset
    task = replace(
        class_task(classes, whole, options), smoothing=given(options.smoothing, 0.0) * row_weight
    )
    return dataset.changed(task=task, event=event_class(classes, whole, options.event))


def _pruning(
    tree: Tree, task: Task, options: FitOptions, grown: _Groups, held: _Groups
) -> tuple[CpTable | None, Any]:
    """The cp table, if rows were held out, and the nodes that become leaves."""
    rule = pruning_of(options)
    if rule == "none" and not options.cp:
        return None, np.zeros(tree.n_nodes, bool)
    if rule == "paired" and isinstance(task, Classes):
        task = Probabilities(
            task.class_weight,
            task.costs,
            task.smoothing or float(grown.sample.weight.sum() / grown.rows.sum()),
        )
    summary = task.summarise(tree, grown.leaves, grown.sample)
    floor, n_rows = float(given(options.cp, 0.0) * summary.risk[0]), float(grown.rows.sum())
    # A leaf must save half the logarithm of the rows, as in BIC, since a held-out fifth has few
    # events. With no rows held out, it must save twice that.
    charge = 0.5 if rule == "paired" else 0.0
    if rule != "none" and not len(held.rows):
        charge = 1.0
    unit = summary.weight[0] if isinstance(task, Classes) else 2 * summary.risk[0]
    floor = max(floor, float(charge * math.log(n_rows) * unit / n_rows))
    penalties = collapse_penalties(tree, summary.risk, floor)
    table = cp_table(tree, summary.risk, penalties, floor)
    if not len(held.rows) or len(table.penalties) == 1:
        return None, penalties <= floor
    each = replace(held.sample, weight=held.sample.weight / held.rows)
    unseen = HeldOut.of_groups(tree, summary, task, each, held.leaves, held.rows)
    scale = (summary.weight[0] / unseen.weight) ** np.array([[1], [2]])
    losses = unseen.losses(table) * scale
    table = table.validated(
        losses, unseen.n_cases, unseen.losses(table, int(losses[0].argmin())) * scale
    )
    return table, penalties <= table.penalties[table.chosen(rule)]


def _notes(
    table: EngineTable, dataset: Dataset, whole: _Groups, counter: Counter, is_held: bool
) -> list[str]:
    n_rows, sample = int(whole.rows.sum()), whole.sample
    notes = [
        f"Learned `{dataset.target.name}` from all {counted(n_rows, 'row')} of {table.name}, in "
        f"{counted(counter.n_queries, 'pass', 'passes')} inside {table.engine.title}, which "
        f"handed over {counted(counter.n_fetched, 'count')}."
    ]
    notes += ["A fifth of them, chosen by a hash, decided the pruning and no split."] * is_held
    if n_rows < table.n_rows:
        notes.append(
            f"Dropped {counted(table.n_rows - n_rows, 'row')} without a target or a weight."
        )
    if dataset.event is not None:
        rate = float(np.average(sample.y == dataset.event, weights=sample.weight))
        notes.append(
            f"The event is `{dataset.target.classes[dataset.event]}`, at a rate of {percent(rate)}."
        )
    return notes
