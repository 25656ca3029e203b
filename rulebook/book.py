"""`Rulebook`, the Python face of a rule file.

Each method imports what it needs when called, so that reading and exporting rules stays light.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rulebook.compile.row import Decision, RowScorer
from rulebook.edit import statements
from rulebook.edit.event import with_event
from rulebook.edit.move_cut import with_moved_cut
from rulebook.edit.reasons import with_reasons
from rulebook.edit.views import views_of
from rulebook.evaluation.options import JudgingOptions
from rulebook.files import PathLike
from rulebook.ir.model import Model
from rulebook.ir.reasons import has_support
from rulebook.ir.schema import Label
from rulebook.language.identity import fingerprint
from rulebook.language.printer import print_model
from rulebook.language.storage import read_rule_text, save_rule_text
from rulebook.language.validation import validated
from rulebook.logic.check.run import check_model, load_rules
from rulebook.logic.edited import checked_edit
from rulebook.mining.options import SliceOptions
from rulebook.options import Options, refuse_unknown, take_options
from rulebook.strategy.options import CutoffOptions
from rulebook.tables.options import ReadOptions, reading_options
from rulebook.trees.segment_options import SegmentOptions
from rulebook.warehouse.measuring import cutoffs_from, evaluate_from, gains_from, refit_from
from rulebook.warehouse.opening import fetched, is_spark, located

if TYPE_CHECKING:
    import pandas as pd

    from rulebook.databases.verify.run import Verification
    from rulebook.edit.views import RuleView
    from rulebook.evaluation.error_curves import ErrorCurve
    from rulebook.explain.explain import Explanations
    from rulebook.logic.check.findings import Findings
    from rulebook.reports.monitoring import Monitoring
    from rulebook.reports.pictures.contributions import Effects
    from rulebook.reports.pictures.surface import Surface
    from rulebook.reports.report import Report
    from rulebook.scoring.predict import StandInCount
    from rulebook.trees.by_hand import Segment
    from rulebook.trees.split_report import Splits


@dataclass(frozen=True, repr=False, eq=False)
class Rulebook:
    """An immutable rule file. Get one from `fit`, `distill`, `from_model`, `load` or `parse`.

    `data` is always a pandas, Polars or Arrow table, an array, or the path of a file; its columns
    are matched by name. `**reading` are the options of `read_table`.
    """

    model: Model
    training: Any = field(default=None, compare=False)  # how it was learned; None once reloaded
    text: str = field(default="", compare=False)  # what it was read from, for `check` to quote

    def __post_init__(self) -> None:
        if not self.text:  # what was read from text is known to be valid
            validated(self.model)

    def __eq__(self, other: object) -> bool:
        # A fitted `text` input still knows labels that its file does not.
        return isinstance(other, Rulebook) and (
            self.model == other.model or str(self) == str(other)
        )

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __str__(self) -> str:
        return print_model(self.model)

    def __repr__(self) -> str:
        return f"<Rulebook for {self.target!r}, rules: {self.n_rules}>"

    def _repr_html_(self) -> str:
        from rulebook.reports.notebook import html_table

        is_as_fitted = getattr(self.training, "dataset", None) and self.training.model is self.model
        first, *later = self.model.stages
        return html_table(first, self.training.rules() if is_as_fitted else None) + "".join(
            map(html_table, later)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Rulebook, (self.model, self.training, self.text)

    def save(self, path: PathLike) -> None:
        save_rule_text(str(self), path)

    @property
    def target(self) -> str:
        return self.model.target.name

    @property
    def classes(self) -> tuple[Label, ...]:
        """Empty if the rules predict a number."""
        return self.model.target.classes

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that scoring requires."""
        return tuple(declared.name for declared in self.model.used_inputs)

    @property
    def n_rules(self) -> int:
        """Overrides and rules; `else` is not one."""
        return self.model.n_rules

    @property
    def n_conditions(self) -> int:
        """Bounds, label sets and lone missing tests."""
        return self.model.n_conditions

    @property
    def fingerprint(self) -> str:
        """A hash of the rules that layout, comments and tests do not change."""
        return fingerprint(self.model)

    def predict(self, data: Any, **reading: Any) -> Any:
        """A Series on the data's index.

        One row, given as a mapping, gives one value. A Spark DataFrame gives one with the outputs.
        """
        if _is_row(data):
            return self.decide(data, **reading).value
        if is_spark(data):
            return self.score(data)
        from rulebook.scoring.outputs import prediction_series
        from rulebook.scoring.predict import score_data

        scores = score_data(self.model, data, reading_options(reading))
        return prediction_series(self.model, scores, data)

    def predict_proba(self, data: Any, **reading: Any) -> pd.DataFrame:
        """A column per class, missing on rows whose rule has no shares."""
        from rulebook.scoring.outputs import probability_frame
        from rulebook.scoring.predict import score_data

        scores = score_data(self.model, _as_table(data), reading_options(reading))
        return probability_frame(self.model, scores, data)

    def score(self, data: Any, reasons: int = 0, **reading: Any) -> Any:
        """A DataFrame of all outputs. `reasons` adds that many ranked reasons."""
        model = with_reasons(self.model, reasons)
        if is_spark(data):
            from rulebook.databases.engines.spark import score_spark

            return score_spark(model, data)
        from rulebook.scoring.outputs import output_frame
        from rulebook.scoring.predict import score_data

        scores = score_data(self.model, _as_table(data), reading_options(reading))
        return output_frame(model, scores, data)

    def decide(self, row: Mapping[str, Any], **reading: Any) -> Decision:
        """The value, rule, shares and reason for one row."""
        if not reading and (decision := self._row_scorer.decide_plain(row)):
            return decision
        from rulebook.tables.schema.row import conform_row

        conformed = conform_row(row, self.model.used_inputs, reading_options(reading))
        return self._row_scorer.decide(conformed)

    @cached_property
    def _row_scorer(self) -> RowScorer:
        return self.model.view(RowScorer)

    def stand_ins(self, data: Any, **reading: Any) -> dict[str, StandInCount]:
        """For each input, how many rows use `missing as`, and how many are unlisted."""
        from rulebook.scoring.predict import stand_in_counts
        from rulebook.tables.schema.convert import conform

        table = conform(_as_table(data), self.model.used_inputs, reading_options(reading))
        return stand_in_counts(self.model, table)

    def explain(
        self, data: Any, fixed: Iterable[str] = (), background: Any = None, **reading: Any
    ) -> Explanations:
        """Why each row got its decision. No suggested change touches the inputs in `fixed`."""
        from rulebook.explain.explain import explain_rows

        return explain_rows(
            self.model, _as_table(data), fixed, reading_options(reading), background
        )

    def contributions(
        self, data: Any, background: Any = None, event: Label | None = None, **reading: Any
    ) -> pd.DataFrame:
        """Exact Shapley values toward the event: a column for each input, and `base`.

        `background` holds the usual rows. A learned ensemble and a fresh fit need none.
        """
        from rulebook.explain.attribution import contribution_frame

        shapley, found, _ = self._shapley_values(data, background, event, reading)
        return contribution_frame(
            shapley,
            found,
            data.index if hasattr(data, "columns") and hasattr(data, "iloc") else None,
        )

    def effects(
        self, data: Any, background: Any = None, event: Label | None = None, **reading: Any
    ) -> Effects:
        """Views of `contributions`: `importance`, `beeswarm()`, `effect()`, `waterfall()`."""
        from rulebook.reports.pictures.contributions import Effects

        return Effects(*self._shapley_values(data, background, event, reading))

    def _shapley_values(
        self, data: Any, background: Any, event: Label | None, reading: dict[str, Any]
    ) -> tuple[Any, Any, Any]:
        from rulebook.explain.attribution import measured_values, shapley_of
        from rulebook.tables.schema.convert import conform

        dataset, options = getattr(self.training, "dataset", None), reading_options(reading)
        if background is None and dataset and not has_support(self.model):
            background = getattr(self.training, "source", None) or dataset.whole_table
        shapley = shapley_of(self.model, background, options)
        table = conform(_as_table(data), shapley.model.used_inputs, options)
        return shapley, measured_values(shapley, table, event), table

    def evaluate(
        self, data: Any, db: str | None = None, standalone: bool = False, **options: Any
    ) -> Any:
        """The rules measured against outcomes. Options are those of `rulebook evaluate`.

        With `db`, `data` names a table there. A file that only decides gives just its ledger,
        and `standalone` each alert rule's own figures.
        """
        return evaluate_from(
            self.model, data, db, standalone, *with_reading(JudgingOptions, options)
        )

    def gains(self, data: Any, db: str | None = None, **options: Any) -> pd.DataFrame:
        """Bands of the score, the safest first, with running totals. Options: as `evaluate`."""
        return gains_from(self.model, data, db, *with_reading(JudgingOptions, options)).to_frame()

    def cutoff(self, data: Any = None, db: str | None = None, **options: Any) -> Rulebook:
        """The rules with a `decide` list that meets an aim; `.training` says what it achieves.

        Options are those of `rulebook cutoff`, as in `share={"approve": 0.8, "decline": "rest"}`.
        """
        result = cutoffs_from(self.model, data, db, *with_reading(CutoffOptions, options))
        return Rulebook(result.model, result)

    def monitor(
        self, data: Any, reference: Any, db: str | None = None, **options: Any
    ) -> Monitoring:
        """New rows against a reference; `.ok` says whether nothing has moved.

        Options: as `evaluate`.
        """
        from rulebook.reports.monitoring import monitor_model

        judging, reading = with_reading(JudgingOptions, options)
        with located(data, db, reading, self.model) as new:
            return monitor_model(
                self.model, new, fetched(reference, None, reading)[0], reading, judging
            )

    def slices(self, data: Any, **options: Any) -> pd.DataFrame:
        """The short segments in which these rules do worst. Options: as `rulebook slices`."""
        from rulebook.mining.slices import model_slices

        frame: pd.DataFrame = model_slices(
            self.model, data, *with_reading(SliceOptions, options)
        ).to_frame()
        return frame

    def error_curve(self, data: Any, **reading: Any) -> ErrorCurve:
        """An ensemble's error on `data` as its members are added."""
        from rulebook.evaluation.error_curves import error_curve

        return error_curve(self.model, data, reading_options(reading))

    def report(
        self,
        train: Any,
        test: Any = None,
        baseline: Rulebook | PathLike | None = None,
        **options: Any,
    ) -> Report:
        """The audit report: `str()` is its Markdown, and `.save(path)` writes .md or .html.

        Options are those of `rulebook report`, with underscores.
        """
        from rulebook.reports.options import ReportOptions
        from rulebook.reports.report import build_report

        db = options.pop("db", None)
        reporting, reading = with_reading(ReportOptions, options)
        earlier = None if baseline is None else model_of(baseline)
        with (
            located(train, db, reading, self.model) as training,
            located(test, db, reading, self.model) as testing,
        ):
            return build_report(self.model, training, testing, reporting, earlier, reading)

    def surface(self, data: Any, x: str, y: str, **reading: Any) -> Surface:
        """A picture of the decisions over two inputs, with the others at their typical values."""
        from rulebook.reports.pictures.surface import decision_surface

        return decision_surface(self.model, data, x, y, reading_options(reading))

    def check(
        self, data: Any = None, monotone: Any = (), event: Label | None = None, **reading: Any
    ) -> Findings:
        """Findings of logic and failing tests; with `data`, also thin rules and stale shares.

        `monotone`, as for `fit`, is proven or shown false. So are the directions of the fit.
        """
        options = reading_options(reading)
        findings = replace(check_model(with_event(self.model, event), monotone), text=self.text)
        if data is None:
            return findings
        from rulebook.evaluation.data_checks import data_findings

        return findings.including(data_findings(self.model, data, options))

    def simplify(self, decisions: bool = False, data: Any = None, **reading: Any) -> Rulebook:
        """Shorter rules, proven to give every possible row the same outputs.

        With `decisions`, only decisions are kept; shares are measured on `data` or dropped.
        """
        from rulebook.logic.simplify.run import simplification

        options, simplified = reading_options(reading), simplification(self.model, decisions)
        if data is not None:
            from rulebook.training.refit import with_measured_shares

            simplified = with_measured_shares(simplified, data, options)
        return Rulebook(simplified.after)

    def refit(
        self,
        data: Any,
        sample_weight: str | None = None,
        hold: Sequence[str] = (),
        db: str | None = None,
        **reading: Any,
    ) -> Rulebook:
        """The same conditions, with their figures measured on `data`; `hold` keeps some points.

        `.training` says what changed, and what was left as it was.
        """
        result = refit_from(self.model, data, db, reading_options(reading), sample_weight, hold)
        return Rulebook(result.model, result)

    @property
    def rules(self) -> tuple[RuleView, ...]:
        """Overrides, rules and the else, then those of a `decide` list."""
        return views_of(self.model)

    def to_frame(self, data: Any = None, **reading: Any) -> pd.DataFrame:
        """A line for each of `rules`; with `data`, also its figures on those rows."""
        from rulebook.evaluation.rule_frame import rule_frame

        return rule_frame(self.model, data, reading_options(reading))

    def add(self, rule: str, *, before: str | None = None, after: str | None = None) -> Rulebook:
        """With one more rule or override, written as in a file. By default it goes last."""
        return Rulebook(checked_edit(statements.added(self.model, rule, before, after)))

    def drop(self, *names: str) -> Rulebook:
        return Rulebook(checked_edit(statements.dropped(self.model, names)))

    def replace(self, name: str, rule: str) -> Rulebook:
        """The old name and comments stay, unless the new rule has its own."""
        return Rulebook(checked_edit(statements.replaced(self.model, name, rule)))

    def reorder(self, names: Sequence[str]) -> Rulebook:
        """The named rules take, in this order, the places that they held between them."""
        return Rulebook(checked_edit(statements.reordered(self.model, names)))

    def move_cut(self, name: str, old: Any, new: Any) -> Rulebook:
        """With a threshold of an input moved in every rule that holds it."""
        return Rulebook(checked_edit(with_moved_cut(self.model, name, old, new), may_overlap=False))

    def nested(self) -> Rulebook:
        """The same rules in groups, so that each threshold stands once."""
        from rulebook.logic.layout import laid_out

        return Rulebook(laid_out(self.model, nested=True))

    def flat(self) -> Rulebook:
        """The same rules without groups."""
        from rulebook.logic.layout import laid_out

        return Rulebook(laid_out(self.model, nested=False))

    def splits(self, data: Any, rule: str, **options: Any) -> Splits:
        """Each column's best split of one rule's rows. Options: as `rulebook grow`."""
        return self._segment(data, rule, options).splits()

    def grow(self, data: Any, rule: str, on: str | None = None, **options: Any) -> Rulebook:
        """With one rule split in two: at the best place, or `on` a column or `"COL=CUT"`."""
        return Rulebook(self._segment(data, rule, options).grown(on)[0])

    def prune(self, data: Any, rule: str, **options: Any) -> Rulebook:
        """With a rule joined to the others that came from the same split."""
        return Rulebook(self._segment(data, rule, options).pruned())

    def _segment(self, data: Any, rule: str, options: dict[str, Any]) -> Segment:
        from rulebook.trees.by_hand import Segment

        return Segment(self.model, data, rule, *with_reading(SegmentOptions, options))

    def verify(
        self, data: Any = None, db: str | None = None, table: str | None = None, **options: Any
    ) -> Verification:
        """Run the exported SQL and Python beside `predict`; `.ok` says whether all agree.

        Options: those of `to_sql`, `sample_rows`, and reading options. With `against`, the path of
        a policy in SQL of some `dialect`, that is run beside the rules instead.
        """
        from rulebook.databases.verify.run import SAMPLE_ROWS, verify_model

        reading = _reading_beside_names(options)
        if (against := options.pop("against", None)) is not None:
            from rulebook.policies import verify_against

            dialect, rows = options.pop("dialect", None), options.pop("sample_rows", SAMPLE_ROWS)
            refuse_unknown(options, ReadOptions)
            return verify_against(self.model, against, dialect, data, db, table, reading, rows)
        return verify_model(self._asked(options), data, db, table, reading, **options)

    def verification_query(self, dialect: str, data: Any = None, **options: Any) -> str:
        """A query to run on an engine that `verify` cannot reach; it returns the differing rows."""
        from rulebook.databases.verify.script import verification_query

        reading = _reading_beside_names(options)
        return verification_query(self._asked(options), dialect, data, reading, **options)

    def to_sql(self, dialect: str = "duckdb", table: str | None = None, **options: Any) -> str:
        """One SELECT. Options: `view`, `expression`, `columns`, `names`, `flat`, `plain`,
        `outputs`, `reasons`.
        """
        from rulebook.exporters.sql.query import to_sql

        return to_sql(self._asked(options), dialect, table, **options)

    def to_python(self, reasons: int = 0) -> str:
        """A module that needs only the standard library, with `predict(row)` and `decide(row)`."""
        from rulebook.exporters.python import to_python

        return to_python(with_reasons(self.model, reasons))

    def to_dbt(
        self, name: str, table: str, dialect: str = "duckdb", **options: Any
    ) -> dict[str, str]:
        """A dbt model and its schema file, by file name. Options: `columns`, `names`, `flat`."""
        from rulebook.exporters.sql.dbt import to_dbt

        return to_dbt(self._asked(options), name, table, dialect, **options)

    def _asked(self, options: dict[str, Any]) -> Model:
        """The model with the reasons that the options ask for, which this takes out of them."""
        return with_reasons(self.model, options.pop("reasons", 0))

    def to_xlsx(self, path: PathLike) -> None:
        """Write a decision table that `rulebook import` reads back."""
        from rulebook.exporters.workbook import save_workbook

        save_workbook(self.model, path)

    def to_json(self) -> str:
        from rulebook.exporters.json_ir import to_json

        return to_json(self.model)

    def to_text(self, **options: Any) -> str:
        """The indented tree. Options: `max_depth`, `member`, and `node` for the path to one."""
        from rulebook.exporters.text import to_text

        return to_text(self.model, **options)

    def to_dot(self, **options: Any) -> str:
        """The picture's Graphviz source. Options: `max_depth`, `member`."""
        from rulebook.exporters.dot import to_dot

        return to_dot(self.model, **options)

    def to_svg(self, data: Any = None, **options: Any) -> str:
        """The picture, with the rows of `data` counted. Options: `max_depth`, `member`."""
        from rulebook.reports.pictures.tree import tree_svg

        reading = take_options(options, ReadOptions)
        return tree_svg(self.model, data, reading=reading, **options)


def with_reading(group: type[Options], given: dict[str, Any]) -> tuple[Options, ReadOptions]:
    """Keyword arguments as a job's own options and the options for reading its table."""
    refuse_unknown(given, group, ReadOptions)
    return take_options(given, group), take_options(given, ReadOptions)


def _reading_beside_names(options: dict[str, Any]) -> ReadOptions:
    """As a mapping, `names` renames outputs. Otherwise it names a file's columns."""
    outputs = {"names": options.pop("names")} if isinstance(options.get("names"), Mapping) else {}
    reading = take_options(options, ReadOptions)
    options.update(outputs)
    return reading


def model_of(book: Rulebook | PathLike) -> Model:
    return book.model if isinstance(book, Rulebook) else load_rules(read_rule_text(book), book)


def _is_row(data: Any) -> bool:
    """A mapping or a pandas Series of values, as opposed to a mapping of columns."""
    if type(data) is not dict and not isinstance(data, Mapping):
        return type(data).__name__ == "Series" and hasattr(data, "iloc")  # as from `frame.iloc[0]`
    for value in data.values():
        if type(value) is float or isinstance(value, str) or not hasattr(value, "__len__"):
            return True
    return not data


def _as_table(data: Any) -> Any:
    return {name: [value] for name, value in data.items()} if _is_row(data) else data
