"""From guarded inputs to the outputs: the deciding rule, ranked reasons and look-ups."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from rulebook.exporters.branches import Brancher, Choice, mean_tests
from rulebook.exporters.identifiers import safe_comment
from rulebook.exporters.layout import comma_separated, one_line
from rulebook.exporters.sql.literals import literal
from rulebook.exporters.sql.stages import Stages
from rulebook.exporters.sql.steps import SqlWriter, cases
from rulebook.exporters.sql.sums import SumWriter
from rulebook.exporters.storage import Storage
from rulebook.ir.model import Model
from rulebook.ir.outputs import (
    PREDICTION,
    REASON,
    RULE,
    Output,
    outputs_by_rule,
    outputs_of,
    typed_classes,
)
from rulebook.ir.reasons import Ranking
from rulebook.ir.schema import Label

_MOST_LISTED = 24  # past this many values, a look-up is an index into an array
_FEW_TESTS = 24


class OutputWriter:
    """Adds the steps that decide a row, and writes the outputs in terms of them."""

    def __init__(self, model: Model, writer: SqlWriter, flat: bool) -> None:
        self._model, self._writer, self._dialect = model, writer, writer.dialect
        self._brancher = Brancher(model, writer.dialect.most_depth, flat)
        self._stages = Stages(writer)
        self._sums = SumWriter(model, writer, self._brancher, self._stages)

    @property
    def tests_little(self) -> bool:
        """Whether a row meets so few comparisons that its inputs are best read as they come up."""
        if self._model.ensemble or any(one.derivation for one in self._model.used_variables):
            return False
        return mean_tests(self._numbered) <= _FEW_TESTS

    def rule_number(self) -> str:
        """The position of the deciding rule from 1, or 0 where an ensemble decides."""
        return self._stages.numbered_case(self._numbered)

    def selected(self) -> dict[str, str]:
        """Each output in terms of the last stage, which this adds."""
        model, dialect = self._model, self._dialect
        last = self._sums.answers() if self._model.ensemble else {}
        if model.rule_names:
            last[RULE] = self.rule_number(), Storage.WHOLE
        steps = self._last_stage(last)
        number = steps.pop(RULE, "0")
        if self._model.ensemble and model.target.classes:
            steps[PREDICTION] = self._look_up(steps[PREDICTION], typed_classes(model))
        outputs = {}
        for name, values in outputs_by_rule(model).items():
            own = steps.get(name, "NULL") if self._model.ensemble else None
            text = self._look_up(number, values, own)
            outputs[name] = dialect.null_text if text == "NULL" else text
        if dialect.layout == "grouped" and self.tests_little and model.n_rules > _MOST_LISTED:
            # A stage costs as much as a tree does, so the prediction does without one.
            name = outputs_of(model)[0].name
            outputs[name] = self.direct(name)
        return outputs

    def ranked(self, ranking: Ranking, outputs: Sequence[Output]) -> dict[str, str]:
        """Each ranked reason in terms of the last stage. This writes the ranking's own model."""
        none = len(ranking.reasons) + 1
        ranks = []
        for index, own in enumerate(ranking.ranks):
            case = self._writer.case(self._brancher.member(index, list(map(str, own))))
            ranks.append(self._stages.step("rank", case, Storage.WHOLE))
        places: list[str] = []
        for _ in range(outputs[-1].class_index + 1):
            self._stages.level += 1
            left = ranks
            if places:
                left = [f"CASE WHEN {r} > {places[-1]} THEN {r} ELSE {none} END" for r in ranks]
            places.append(
                self._stages.step(
                    "place", self._stages.extreme(left, self._dialect.least), Storage.WHOLE
                )
            )
        self._stages.level += 1
        last = self._last_stage(
            {f"reason {i}": (one, Storage.WHOLE) for i, one in enumerate(places)}
        )
        texts, codes = ([*part, None] for part in zip(*ranking.reasons, strict=True))
        return {
            name: self._look_up(last[f"reason {place}"], texts if role == REASON else codes)
            for name, role, place in outputs
        }

    def _last_stage(self, values: dict[str, tuple[str, Storage]]) -> dict[str, str]:
        steps, types = (
            {name: self._stages.step(name, *values[name]) for name in values},
            self._dialect.types,
        )
        if self._dialect.layout == "correlated":  # the stage leaves its subquery as a JSON array
            for i, (name, (_, storage)) in enumerate(values.items()):
                steps[name] = f"CAST(json_extract(d.value, '$[{i}]') AS {types[storage]})"
        return steps

    def direct(self, output: str) -> str:
        """One output as a CASE whose branches hold the values themselves."""
        values = outputs_by_rule(self._model)[output]
        if not self._model.ensemble:
            return self.listed(values)
        own, storage = self._sums.answers().get(output, ("NULL", Storage.TEXT))
        if storage is Storage.WHOLE and output == PREDICTION:
            own = self._look_up(own, typed_classes(self._model))
        results = [*(literal(value, self._dialect) for value in values), own]
        return self._writer.case(self._brancher.deciding(results))

    def listed(self, values: Sequence[Label | None]) -> str:
        """A single list's CASE, with a value for each of its rules."""
        results = [literal(value, self._dialect) for value in values]
        if not (self._writer.names_rules and self._model.n_rules):
            return self._writer.case(self._brancher.deciding(results))
        named = zip(results, self._model.rule_names, strict=True)
        return self._stages.numbered_case(
            self._brancher.deciding([f"{r}  -- {safe_comment(n)}" for r, n in named])
        )

    @cached_property
    def _numbered(self) -> Choice | str:
        rules = zip(self._model.rule_names, self._model.outcomes, strict=True)
        results = [
            f"{number}  -- {safe_comment(name)}: {safe_comment(outcome.value)}"
            for number, (name, outcome) in enumerate(rules, 1)
        ]
        return self._brancher.deciding([*results, "0"] if self._model.ensemble else results)

    def _look_up(
        self, number: str, values: Sequence[Label | None], otherwise: str | None = None
    ) -> str:
        """The value at a position from 1. `otherwise` is for position 0, if that can occur."""
        texts = [literal(value, self._dialect) for value in values]
        if otherwise is None:
            if len(set(texts)) == 1:
                return texts[0]
            if (
                self._dialect.element
                and "NULL" not in texts[: _MOST_LISTED + 1]
                and len(texts) <= _MOST_LISTED
            ):
                return self._dialect.element.format(", ".join(texts), number)
            if self._dialect.element and len(texts) - texts.count("NULL") > _MOST_LISTED:
                return self._dialect.element.format(comma_separated(texts, 2), number)
            otherwise = "NULL"
        whens = [f"WHEN {i} THEN {text}" for i, text in enumerate(texts, 1) if text != otherwise]
        text = cases(whens, otherwise, number)
        return text if len(whens) > _MOST_LISTED or "--" in text else one_line(text)
