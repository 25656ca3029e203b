"""An ensemble's arithmetic in SQL: its scores, and the answers that follow from them."""

from __future__ import annotations

from collections.abc import Iterator

from rulebook.errors import RulebookError
from rulebook.exporters.branches import Brancher
from rulebook.exporters.identifiers import safe_comment
from rulebook.exporters.sql.stages import Stages
from rulebook.exporters.sql.steps import SqlWriter, cases
from rulebook.exporters.storage import Storage
from rulebook.ir.model import Model
from rulebook.ir.outputs import (
    POINTS,
    PREDICTION,
    probability_name,
)
from rulebook.ir.rules import MAX_EXPONENT, Combine, Ensemble, Link, Member

_MOST_INLINE_TERMS = 450  # the shallowest engine parses a sum of 496


class SumWriter:
    def __init__(self, model: Model, writer: SqlWriter, brancher: Brancher, stages: Stages) -> None:
        self._model, self._writer, self._dialect = model, writer, writer.dialect
        self._brancher, self._stages = brancher, stages

    def answers(self) -> dict[str, tuple[str, Storage]]:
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
        (best,) = self._stages.of_numbers(
            {"best score": self._stages.extreme(scores, self._dialect.greatest)}
        )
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
            scores = self._stages.of_numbers(
                {f"odds {c}": text for c, text in zip(classes, odds, strict=True)}
            )
            (total,) = self._stages.of_numbers({"total odds": " + ".join(scores)})
        elif not ensemble.gives_probabilities:
            return answers
        for label, score in zip(classes, scores, strict=True):
            answers[probability_name(label)] = f"{score} / {total}", Storage.NUMBER
        return answers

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
                    scores[i] = self._stages.step(name, running, Storage.NUMBER)
            self._stages.level += 1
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
        self._stages.level += 1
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
        tree = self._stages.numbered_case(self._brancher.member(index, results))
        vote = self._stages.step(f"vote {member.name}", tree, Storage.WHOLE)
        for score in scores:
            yield f"CASE {vote} WHEN {score + 1} THEN {double(member.weight)} ELSE {double(0)} END"

    def _exp(self, power: str, may_be_large: bool = True) -> str:
        """Some engines fail where `exp` overflows or underflows."""
        limit = self._writer.double(MAX_EXPONENT)
        power = self._dialect.greatest.format(f"{power}, -{limit}")
        if may_be_large:
            power = self._dialect.least.format(f"{power}, {limit}")
        return f"EXP({power})"
