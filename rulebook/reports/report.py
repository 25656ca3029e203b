"""A report for a reviewer to sign: Markdown with its pictures, or one HTML file."""

from __future__ import annotations

import html
import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rulebook.edit.event import with_event
from rulebook.errors import RulebookError
from rulebook.evaluation.classification import Gain
from rulebook.evaluation.evaluate import classes_grid, confusion_grid, rule_counts
from rulebook.evaluation.intervals import share_interval
from rulebook.evaluation.per_rule import THIN_ROWS
from rulebook.files import PathLike, write_text
from rulebook.ir.model import Model, Setting
from rulebook.language.identity import fingerprint
from rulebook.language.words import literal
from rulebook.options import option_name
from rulebook.reports.markup import Markdown, Templates, escaped, page_body
from rulebook.reports.options import ReportOptions
from rulebook.reports.pictures import charts
from rulebook.reports.pictures.tree import NoGraphvizError, page_svg
from rulebook.reports.scored_table import read_scored
from rulebook.reports.sections import grids
from rulebook.reports.sections.attention import concerns
from rulebook.reports.sections.inputs import RELIANCE_ROWS, inputs_grid
from rulebook.reports.sections.repeated_fit import LEAST_OVERLAP, RESAMPLED_SHARE
from rulebook.reports.sections.rule_review import rules_grid
from rulebook.reports.sections.study import VERIFIED_ROWS, Study, study_model
from rulebook.tables.options import DEFAULTS, ReadOptions

HTML_SUFFIXES, MARKDOWN_SUFFIXES = (".html", ".htm"), (".md", ".markdown")


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """`str(report)` is the Markdown. `notes` are for whoever asked for the report."""

    study: Study
    pictures: dict[str, str]  # SVG, by name
    notes: tuple[str, ...]
    _content: dict[str, Any]
    _templates: Templates

    def __repr__(self) -> str:
        return self._markdown("report.md")

    def to_html(self) -> str:
        """One page that holds its pictures and loads nothing."""
        linked = {f"report-{name}.svg": svg for name, svg in self.pictures.items()}
        body, sections = page_body(self._markdown("report.html"), linked)
        page = self._content | {"body": body, "sections": sections}
        return self._templates.html("page.html.jinja", page)

    def _repr_html_(self) -> str:
        size = "width:100%;height:80vh;border:0"
        return f'<iframe style="{size}" srcdoc="{html.escape(self.to_html())}"></iframe>'

    def save(self, path: PathLike) -> list[Path]:
        """Write `.html`, or `.md` with its pictures beside it. Returns the files written."""
        path = Path(path)
        if is_html(path):
            files = {path: self.to_html()}
        else:
            files = {
                path.with_name(f"{path.stem}-{n}.svg"): svg for n, svg in self.pictures.items()
            }
            files[path] = self._markdown(path.name)
        for file, text in files.items():
            write_text(file, text)
        return list(files)

    def _markdown(self, file_name: str) -> str:
        def picture(name: str, description: str) -> Markdown:
            link = quote(os.fsencode(f"{Path(file_name).stem}-{name}.svg"))
            return Markdown(f"![{escaped(description)}]({link})")

        command = shlex.join([*self._content["arguments"], "-o", file_name])
        return self._templates.markdown(self._content | {"picture": picture, "command": command})


def is_html(path: Path) -> bool:
    if path.suffix.lower() not in (*HTML_SUFFIXES, *MARKDOWN_SUFFIXES):
        raise RulebookError(f"A report cannot be written as {path}. End the name in .md or .html.")
    return path.suffix.lower() in HTML_SUFFIXES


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
    asked, weights = with_event(model, options.event), options.sample_weight
    samples = [
        read_scored(asked, "Training", train, reading, weights, options.by if test is None else ())
    ]
    # Without an `outcome` line, the training rows say which class is the rarer.
    judged = with_event(asked, None if asked.event else samples[0].evaluation.rules.event)
    samples += (
        [] if test is None else [read_scored(judged, "Test", test, reading, weights, options.by)]
    )
    study = study_model(model, samples, baseline, options)
    pictures, no_tree = _charts(study), None
    depth = options.max_depth
    try:
        pictures["tree"], depth = page_svg(judged, rule_counts(judged, samples[0].table), depth)
    except NoGraphvizError as error:
        no_tree = str(error)
    arguments = [*_file_arguments(study, *book_paths), *_flags(options, ReportOptions())]
    content = _content(study) | {
        "arguments": [*arguments, *_flags(reading or DEFAULTS, DEFAULTS)],
        "book_path": book_paths[0],
        "baseline_fingerprint": baseline and fingerprint(baseline),
        "pictures": pictures,
        "no_tree": no_tree,
        "depth": depth,
    }
    notes = [note for sample in samples for note in sample.table.notes] + [no_tree or ""]
    return Report(study, pictures, tuple(filter(None, notes)), content, templates)


def _content(study: Study) -> dict[str, Any]:
    """What the templates can use."""
    model, samples, judged = study.model, study.samples, study.judged.evaluation
    overrides = [review for review in study.reviews if review.is_override]
    rules = study.reviews[len(overrides) :]
    known, accuracy = judged.known, judged.metrics.get("accuracy")
    settings, verified = model.fitted.options if model.fitted else (), study.verification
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
        "verification": None if isinstance(verified, str) else verified.grid(),
        "regions": grids.regions_grid(study),
        "tests": grids.tests_grid(study),
    }
    return {
        "study": study,
        "model": model,
        "ensemble": model.ensemble,
        "fingerprint": fingerprint(model),
        "version": version("rulebook"),
        "concerns": concerns(study),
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


def _file_arguments(
    study: Study, book: PathLike | None, baseline: PathLike | None
) -> Iterator[str]:
    """Capitals stand for what did not come from a file."""
    yield from ("rulebook", "report", str(book or "BOOK"))
    for option, sample in zip(("train", "test"), study.samples, strict=False):
        yield from (f"--{option}", sample.path or option.upper())
    if study.changes is not None:
        yield from ("--baseline", str(baseline or "BASELINE"))


def _flags(given: Any, defaults: Any) -> Iterator[str]:
    for field in fields(given):
        value, flag = getattr(given, field.name), field.name.replace("_", "-")
        if value == getattr(defaults, field.name):
            continue
        if isinstance(value, bool):
            yield f"--{'' if value else 'no-'}{flag}"
        else:
            for item in value if isinstance(value, tuple) else [value]:
                yield from (f"--{flag}", str(item))
