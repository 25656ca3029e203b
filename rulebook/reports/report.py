"""A report for a reviewer to sign."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from importlib.metadata import version
from typing import Any

from rulebook.edit.event import with_event
from rulebook.errors import RulebookError
from rulebook.evaluation.bands import card_figures
from rulebook.evaluation.classification import Gain
from rulebook.evaluation.evaluate import classes_grid, confusion_grid, judged_as, rule_counts
from rulebook.evaluation.intervals import share_interval
from rulebook.evaluation.per_rule import THIN_ROWS
from rulebook.evaluation.standalone import MOST_RULES, Standalone, is_alert_list, measure_standalone
from rulebook.explain.attribution import shapley_of
from rulebook.files import PathLike
from rulebook.ir.model import Model, Setting
from rulebook.ir.reasons import has_support
from rulebook.language.identity import fingerprint, is_card
from rulebook.language.words import literal
from rulebook.options import option_name
from rulebook.reports.document import Document
from rulebook.reports.markup import Templates
from rulebook.reports.options import ReportOptions
from rulebook.reports.pictures import card_charts, charts, strategy_charts
from rulebook.reports.pictures.contributions import Effects, Picture
from rulebook.reports.pictures.tree import NoGraphvizError, page_svg
from rulebook.reports.scored_table import ScoredTable, Source, read_scored, spaced_rows
from rulebook.reports.sections import grids
from rulebook.reports.sections.attention import concerns
from rulebook.reports.sections.inputs import RELIANCE_ROWS, inputs_grid
from rulebook.reports.sections.repeated_fit import LEAST_OVERLAP, RESAMPLED_SHARE
from rulebook.reports.sections.rule_review import rules_grid
from rulebook.reports.sections.strategy import PolicyStudy, Sources, study_policy, study_strategy
from rulebook.reports.sections.study import VERIFIED_ROWS, Study, study_model
from rulebook.tables.options import DEFAULTS, ReadOptions
from rulebook.tables.raw_table import RawTable
from rulebook.tables.sample import read_sample
from rulebook.tables.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class Report(Document):
    study: Study | PolicyStudy


def build_report(
    model: Model,
    train: Any,
    test: Any = None,
    options: ReportOptions | None = None,
    baseline: Model | None = None,
    reading: ReadOptions | None = None,
    book_paths: tuple[PathLike | None, PathLike | None] = (None, None),
) -> Report:
    """`book_paths` name the files of the model and of the baseline, for the command shown."""
    options = options or ReportOptions()
    are_files = all(isinstance(table, str | os.PathLike) for table in (train, test))
    if are_files and reading and reading.skip_rows:
        raise RulebookError(
            f"{option_name('skip_rows')} counts the rows of one file, and this report reads two. "
            "Delete those rows from the file that has them."
        )
    templates = Templates(options.templates)
    tables = {"Training": train} | ({} if test is None else {"Test": test})
    sources = {title: Source.of(data, reading) for title, data in tables.items()}
    by = options.by[:1] if model.final.target.classes else ()  # numbers have no actions to count
    asked, predicts = judged_as(model, replace(options, by=by), sources["Training"].rows.names)
    strategy, pictures = None, {}
    if not predicts or model.strategy or options.amount:
        strategy = study_strategy(asked, sources, options)
        if strategy.gains:
            pictures["cutoffs"] = strategy_charts.curve_chart(strategy.gains, strategy.ledger)
    alerts = _alerts(asked, [*sources.values()][-1].rows, options)
    if not predicts:
        assert strategy
        study: Study | PolicyStudy = study_policy(model, strategy, baseline, options)
        content: dict[str, Any] = {
            "study": study,
            "tables": _check_tables(study),
            "verified_rows": VERIFIED_ROWS,
        }
        notes = [note for sample in study.samples for note in sample.table.notes]
    else:
        study, content, notes = _on_predictions(model, asked, sources, options, baseline, pictures)
        are_alerts = alerts is not None and not model.strategy
        content |= {"leads_with_alerts": are_alerts, "concerns": concerns(study, are_alerts)}
    arguments = [*_file_arguments(study, *book_paths), *_flags(options, ReportOptions())]
    content |= {
        "model": model,
        "title": f"Report on the rules for {literal(model.target.name)}",
        "fingerprint": fingerprint(model),
        "version": version("rulebook"),
        "strategy": strategy,
        "alerts": alerts,
        "arguments": [*arguments, *_flags(reading or DEFAULTS, DEFAULTS)],
        "book_path": book_paths[0],
        "baseline_fingerprint": baseline and fingerprint(baseline),
        "pictures": pictures,
    }
    template = "report.md.jinja" if predicts else "policy.md.jinja"
    return Report(template, pictures, tuple(filter(None, notes)), content, templates, study)


def _on_predictions(
    model: Model,
    asked: Model,
    sources: Sources,
    options: ReportOptions,
    baseline: Model | None,
    pictures: dict[str, str],
) -> tuple[Study, dict[str, Any], list[str]]:
    """The study, the templates' content and the notes. This adds to `pictures`."""
    weights, is_alone = options.sample_weight, len(sources) == 1
    samples = [
        read_scored(asked, "Training", sources["Training"], weights, options.by if is_alone else ())
    ]
    # Without an `outcome` line, the training rows say which class is the rarer.
    judged = with_event(asked, None if asked.event else samples[0].evaluation.rules.event)
    samples += (
        [] if is_alone else [read_scored(judged, "Test", sources["Test"], weights, options.by)]
    )
    study = study_model(model, samples, baseline, options)
    pictures |= _charts(study)
    cards = []
    if is_card(model):
        cards = [
            card_figures(model, s.table, read_sample(s.table, model.target, s.table.weights))
            for s in samples
        ]
        pictures["bands"] = card_charts.bands_chart(cards[-1])
    if model.ensemble and not cards:
        pictures |= _shapley_pictures(judged, samples)
    if model.scale:
        pictures["points"] = card_charts.points_chart(samples[-1])
    depth, no_tree = options.max_depth, None
    try:
        if not cards:
            pictures["tree"], depth = page_svg(judged, rule_counts(judged, samples[0].table), depth)
    except NoGraphvizError as error:
        no_tree = str(error)
    notes = [note for sample in samples for note in sample.table.notes] + [no_tree or ""]
    return study, _content(study) | {"no_tree": no_tree, "depth": depth, "cards": cards}, notes


def _content(study: Study) -> dict[str, Any]:
    """What the templates can use."""
    model, samples, judged = study.model, study.samples, study.judged.evaluation
    overrides = [review for review in study.reviews if review.is_override]
    rules = study.reviews[len(overrides) :]
    known, accuracy = judged.known, judged.metrics.get("accuracy")
    settings = model.fitted.options if model.fitted else ()
    tables = {
        "headline": grids.scores_grid(study, grids.headline_metrics(study)),
        "gains": grids.gains_grid(study),
        "scores": grids.scores_grid(study),
        "inputs": inputs_grid(model, samples),
        "overrides": rules_grid(model, samples, overrides),
        "rules": rules_grid(model, samples, rules),
        "members": grids.members_grid(model),
        "confusion": [confusion_grid(sample.evaluation) for sample in samples],
        "classes": [classes_grid(sample.evaluation) for sample in samples],
        "importance": grids.importance_grid(study),
        "pruning": grids.pruning_grid(study.refit),
        "stability": grids.stability_grid(study),
        "groups": {name: grids.groups_grid(study, name, one) for name, one in study.groups.items()},
        "drift": grids.drift_grid(study),
    } | _check_tables(study)
    return {
        "study": study,
        "ensemble": model.ensemble,
        "accuracy_interval": None if accuracy is None else share_interval(accuracy * known, known),
        "event": judged.rules.event,
        "riskiest": _riskiest(judged.gains),
        "n_reviewed": len(rules),
        "settings": ", ".join(f"{name} = {_setting(value)}" for name, value in settings),
        "thin_rows": THIN_ROWS,
        "reliance_rows": RELIANCE_ROWS,
        "verified_rows": VERIFIED_ROWS,
        "resampled_share": f"{RESAMPLED_SHARE:.0%}",
        "least_overlap": f"{LEAST_OVERLAP:.0%}",
        "tables": tables,
    }


def _alerts(model: Model, source: RawTable, options: ReportOptions) -> Standalone | None:
    has_event = model.event or options.outcome or len(model.target.classes) == 2
    if not (has_event and is_alert_list(model) and 1 < len(model.final.named_rules) <= MOST_RULES):
        return None
    return measure_standalone(model, source, None, options)


def _check_tables(study: Study | PolicyStudy) -> dict[str, Any]:
    return {
        "verification": None if isinstance(study.verification, str) else study.verification.grid(),
        "regions": grids.regions_grid(study),
        "tests": grids.tests_grid(study),
    }


def _setting(value: Setting) -> str:
    return f"({', '.join(map(_setting, value))})" if isinstance(value, tuple) else literal(value)


def _riskiest(bands: Sequence[Gain]) -> Gain | None:
    """The band that ends nearest to a fifth of the rows."""
    return min(bands[:-1], key=lambda band: abs(band.share_of_rows - 0.2), default=None)


def _charts(study: Study) -> dict[str, str]:
    target, samples, pictures = study.model.target, study.samples, {}
    if not target.classes or "auc" in study.judged.evaluation.metrics:
        pictures["performance"] = charts.performance_chart(target, samples)
    if len(study.judged.evaluation.gains) > 1:
        pictures["gains"] = charts.gains_chart(samples)
    if len(study.reviews) > 1 and any(review.figures[0].known for review in study.reviews):
        pictures["rules"] = charts.rules_chart(target, samples)
    if len(study.refit.cp_table) > 1:
        pictures["pruning"] = charts.pruning_chart(study.refit.cp_table, study.refit.n_leaves)
    return pictures


def _shapley_pictures(model: Model, samples: Sequence[ScoredTable]) -> dict[str, str]:
    def some(sample: ScoredTable) -> Table:
        return sample.table.take(spaced_rows(sample.table, _EXPLAINED_ROWS))

    with suppress(RulebookError):  # as when overrides take every row
        shapley = shapley_of(model, None if has_support(model) else samples[0].table, None)
        effects = Effects(shapley, shapley.values(table := some(samples[-1])), table)
        pictures = {
            "beeswarm": effects.beeswarm(),
            "effect": effects.effect(effects.importance.index[0]),
            "waterfall": Picture(partial(_titled, effects.waterfall(effects.highest_row))),
        }
        return {name: picture._repr_svg_() for name, picture in pictures.items()}
    return {}


def _titled(waterfall: Picture, axes: Any) -> None:
    """A row's number in a sample would mislead."""
    waterfall.draw(axes)
    axes.set_title("The highest score:" + axes.get_title("left").partition(":")[2])


_EXPLAINED_ROWS = 1000


def _file_arguments(
    study: Study | PolicyStudy, book: PathLike | None, baseline: PathLike | None
) -> Iterator[str]:
    """Capitals stand for what did not come from a file."""
    yield from ("rulebook", "report", str(book or "BOOK"))
    for number, option in enumerate(("train", "test")[: len(study.samples)]):
        yield from (f"--{option}", study.samples[number].source.name or option.upper())
    if study.samples[0].source.is_in_database:
        yield from ("--db", "URL")
    if study.changes is not None:
        yield from ("--baseline", str(baseline or "BASELINE"))


def _flags(given: Any, defaults: Any) -> Iterator[str]:
    for field in fields(given):
        value, flag = getattr(given, field.name), field.name.replace("_", "-")
        if value == getattr(defaults, field.name):
            continue
        if isinstance(value, Mapping):
            value = tuple(f"{key}={item}" for key, item in value.items())
        if isinstance(value, bool):
            yield f"--{'' if value else 'no-'}{flag}"
        else:
            for item in value if isinstance(value, tuple) else [value]:
                yield from (f"--{flag}", str(item))
