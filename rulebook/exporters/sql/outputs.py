"""From guarded inputs to the outputs: the deciding rule, an ensemble's sums, and look-ups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from rulebook.errors import RulebookError
from rulebook.exporters.branches import Brancher, Choice, mean_tests
from rulebook.exporters.identifiers import safe_comment
from rulebook.exporters.layout import batched, comma_separated, one_line
from rulebook.exporters.sql.literals import literal
from rulebook.exporters.sql.steps import SqlWriter, cases
from rulebook.exporters.storage import Storage
from rulebook.ir.model import Model
from rulebook.ir.outputs import (
    POINTS,
    PREDICTION,
    REASON,
    RULE,
    Output,
    outputs_by_rule,
    outputs_of,
    probability_name,
    typed_classes,
)
from rulebook.ir.reasons import Ranking
from rulebook.ir.rules import MAX_EXPONENT, Combine, Ensemble, Link, Member
from rulebook.ir.schema import Label

_MOST_LISTED = 24  # past this many values, a look-up is an index into an array
_FEW_TESTS = 24
_MOST_ARGUMENTS = 100  # SQLite's functions take 127
_MOST_INLINE_TERMS = 450  # the shallowest engine parses a sum of 496


class OutputWriter:
    """Adds the steps that decide a row, and writes the outputs in terms of them."""

    def __init__(self, model: Model, writer: SqlWriter, flat: bool) -> None:
        self._model, self._writer, self._dialect = model, writer, writer.dialect
        self._brancher = Brancher(model, writer.dialect.most_depth, flat)
        self._level = writer.first_free_level

    @property
    def tests_little(self) -> bool:
        """Whether a row meets so few comparisons that its inputs are best read as they come up."""
        if self._model.ensemble or any(one.derivation for one in self._model.used_variables):
            return False
        return mean_tests(self._numbered) <= _FEW_TESTS

    def rule_number(self) -> str:
        """The position of the deciding rule from 1, or 0 where an ensemble decides."""
        return self._numbered_case(self._numbered)

    def selected(self) -> dict[str, str]:
        """Each output in terms of the last stage, which this adds."""
        model, dialect = self._model, self._dialect
        last = self._combined() if self._model.ensemble else {}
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
            ranks.append(self._step("rank", case, Storage.WHOLE))
        places: list[str] = []
        for _ in range(outputs[-1].class_index + 1):
            self._level += 1
            left = ranks
            if places:
                left = [f"CASE WHEN {r} > {places[-1]} THEN {r} ELSE {none} END" for r in ranks]
            places.append(
                self._step("place", self._extreme(left, self._dialect.least), Storage.WHOLE)
            )
        self._level += 1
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
            {name: self._step(name, *values[name]) for name in values},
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
        own, storage = self._combined().get(output, ("NULL", Storage.TEXT))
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
        return self._numbered_case(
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

    def _numbered_case(self, branches: Choice | str) -> str:
        """Results are numbers with a comment, which a lone one drops: more SQL follows it."""
        return (
            branches.rpartition("  -- ")[0] or branches
            if isinstance(branches, str)
            else self._writer.case(branches)
        )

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

    def _combined(self) -> dict[str, tuple[str, Storage]]:
        """An ensemble's own answers by output. For classes, the prediction is a position from 1."""
        ensemble, classes = self._model.ensemble, self._model.target.classes
        assert ensemble
        scores, total = self._scores(ensemble), self._writer.double(ensemble.total_weight)
        if not classes:
            number = f"{scores[0]} / {total}" if ensemble.combine is Combine.MEAN else scores[0]
            if ensemble.link is Link.LOGISTIC:
                one = self._writer.double(1)
                number = f"{one} / ({one} + {self._exp(f'-{number}')})"
            elif ensemble.link:
                number = self._exp(number)
            return {PREDICTION: (number, Storage.NUMBER)}
        (best,) = self._stage({"best score": self._extreme(scores, self._dialect.greatest)})
        whens = [f"WHEN {score} THEN {i}" for i, score in enumerate(scores[:-1], 1)]
        answers = {PREDICTION: (cases(whens, str(len(scores)), best), Storage.WHOLE)}
        if ensemble.link in (Link.LOGISTIC, Link.SOFTMAX):
            powers = [f"{score} - {best}" for score in scores]
            if ensemble.scale:
                answers[POINTS] = self._dialect.as_whole(scores[ensemble.scale.safe]), Storage.WHOLE
                powers = [
                    f"({power}) * {self._writer.double(ensemble.steepness)}" for power in powers
                ]
            odds = [self._exp(power, may_be_large=False) for power in powers]
            scores = self._stage({f"odds {c}": text for c, text in zip(classes, odds, strict=True)})
            (total,) = self._stage({"total odds": " + ".join(scores)})
        elif not ensemble.gives_probabilities:
            return answers
        for label, score in zip(classes, scores, strict=True):
            answers[probability_name(label)] = f"{score} / {total}", Storage.NUMBER
        return answers

    def _step(self, name: str, text: str, storage: Storage) -> str:
        return self._writer.define(name, text, storage, self._level)

    def _stage(self, numbers: dict[str, str]) -> list[str]:
        steps = [self._step(name, text, Storage.NUMBER) for name, text in numbers.items()]
        self._level += 1
        return steps

    def _scores(self, ensemble: Ensemble) -> list[str]:
        """Running sums, carried through stages: brackets would change the order of addition."""
        terms = self._terms(ensemble)
        longest = max(map(len, terms))
        if self._writer.inline and longest > _MOST_INLINE_TERMS:
            raise RulebookError(
                f"A sum of {longest:,} members is too long for one expression. Export a SELECT."
            )
        size = _MOST_INLINE_TERMS if self._writer.inline else self._dialect.most_terms
        scores = [
            self._writer.double(start)
            for start in ensemble.starting_scores(self._model.target.classes)
        ]
        names = [f"score {label}" for label in self._model.target.classes] or ["score"]
        for start in range(0, max(longest, 1), size):
            for i, name in enumerate(names):
                if (added := terms[i][start : start + size]) or not start:
                    running = "\n+ ".join([scores[i], *added])
                    scores[i] = self._step(name, running, Storage.NUMBER)
            self._level += 1
        return scores

    def _terms(self, ensemble: Ensemble) -> list[list[str]]:
        """For each score, what each member adds to it."""
        terms: list[list[str]] = [[] for _ in ensemble.starting_scores(self._model.target.classes)]
        n_columns = len(ensemble.members) + 2 * len(self._model.used_variables)
        has_room = n_columns <= self._dialect.most_values // 2 and not self._writer.inline
        for index, member in enumerate(ensemble.members):
            additions = ensemble.member_additions(member, self._model.target.classes)
            scores = sorted({score for added in additions for score in added})
            is_vote = ensemble.combine is Combine.VOTE and len(scores) > 1
            written = self._vote_terms if is_vote and has_room else self._tree_terms
            for score, term in zip(scores, written(index, member, additions, scores), strict=True):
                terms[score].append(term)
        self._level += 1
        return terms

    def _tree_terms(
        self, index: int, member: Member, additions: list[dict[int, float]], scores: list[int]
    ) -> Iterator[str]:
        for score in scores:
            results = [self._writer.double(added.get(score, 0.0)) for added in additions]
            term = self._writer.case(self._brancher.member(index, results))
            yield term.replace("\n", f"  -- {safe_comment(member.name)}\n", 1)

    def _vote_terms(
        self, index: int, member: Member, additions: list[dict[int, float]], scores: list[int]
    ) -> Iterator[str]:
        """The member picks its class once, in a step of its own, and not once per class."""
        classes, double = self._model.target.classes, self._writer.double
        picks = (score for added in additions for score in added)
        results = [f"{score + 1}  -- {safe_comment(classes[score])}" for score in picks]
        tree = self._numbered_case(self._brancher.member(index, results))
        vote = self._step(f"vote {member.name}", tree, Storage.WHOLE)
        for score in scores:
            yield f"CASE {vote} WHEN {score + 1} THEN {double(member.weight)} ELSE {double(0)} END"

    def _extreme(self, numbers: Sequence[str], function: str) -> str:
        while len(numbers) > 1:
            numbers = [
                function.format(", ".join(run)) if len(run) > 1 else run[0]
                for run in batched(numbers, _MOST_ARGUMENTS)
            ]
        return numbers[0]

    def _exp(self, power: str, may_be_large: bool = True) -> str:
        """Some engines fail where `exp` overflows or underflows."""
        limit = self._writer.double(MAX_EXPONENT)
        power = self._dialect.greatest.format(f"{power}, -{limit}")
        if may_be_large:
            power = self._dialect.least.format(f"{power}, {limit}")
        return f"EXP({power})"
