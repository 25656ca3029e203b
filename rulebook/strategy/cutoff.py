"""Choosing the cut-offs that come nearest to an aim."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulebook.arrays import Floats
from rulebook.compile.row import RowScorer
from rulebook.display import amount, counted, percent
from rulebook.edit.cutoffs import INCOMPLETE, CutoffList, risk_score, two_actions, with_threshold
from rulebook.errors import RulebookError
from rulebook.evaluation.ledger import Ledger
from rulebook.evaluation.tally import (
    AMOUNT,
    EVENT,
    NON_EVENT,
    WEIGHT,
    Outcomes,
    Tally,
)
from rulebook.ir.conditions import Compare, Constant, Expression, IsMissing, Name
from rulebook.ir.model import POINTS_TOTAL, Model
from rulebook.ir.schema import Label
from rulebook.language.identity import recorded_setting
from rulebook.language.words import literal
from rulebook.logic.check.actions import idle_actions
from rulebook.options import option_name, tell
from rulebook.strategy.gains import (
    Gains,
    Ranked,
    ScoredRows,
    Scoring,
    gains_on,
    with_risk,
)
from rulebook.strategy.options import CutoffOptions
from rulebook.tables.options import ReadOptions
from rulebook.training.thresholds import short_cuts

_SUM_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Cutoffs:
    """The model with its new `decide` list, and what that achieves."""

    model: Model
    remarks: tuple[str, ...]
    ledger: Ledger | None = None
    gains: Gains | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        ledger = self.ledger
        parts = (
            [ledger.headline(), ledger.grid(ledger.by_action()), ledger.grid(ledger.by_rule())]
            if ledger
            else []
        )
        return "\n\n".join(map(str, [*parts, "\n".join(self.remarks)])).strip()

    def as_json(self) -> dict[str, Any]:
        return {"remarks": self.remarks} | (self.ledger.as_json() if self.ledger else {})


def set_cutoffs(
    model: Model,
    data: Any,
    options: CutoffOptions,
    reading: ReadOptions | None,
    scoring: Scoring,
) -> Cutoffs:
    if len(options.aims) != 1 or (options.gain is None) != (options.loss is None):
        share, rate, gain, loss, threshold = map(
            option_name, ("share", "max_rate", "gain", "loss", "threshold")
        )
        raise RulebookError(f"Give one aim: {share}, {rate}, {gain} with {loss}, or {threshold}.")
    model, shares = with_risk(model, options), _shares(options)
    if data is None:
        if options.threshold is None:
            raise RulebookError("This aim is measured on rows, so it needs a table.")
        return Cutoffs(with_threshold(model, options.threshold, ()), ())
    needs_outcome = options.aims[0] in ("max_rate", "gain") or options.outcome is not None
    rows = scoring(model, data, reading, options.ungrouped("a cut-off"), not needs_outcome)
    listed = CutoffList(model, (*shares,) or two_actions(model), _usually_blank(model, rows))
    fixed = listed.with_rules([*listed.above, *listed.beneath])
    ranked = rows.ranked(
        fixed, [one for one in (options.gain, options.loss) if isinstance(one, str)]
    )
    gains, remarks = gains_on(model.predicting, ranked, rows.notes), list[str]()
    if options.threshold is not None:
        policy = with_threshold(model, options.threshold, listed.usually_blank)
    else:
        ladder = _Ladder(listed, fixed, ranked)
        if shares:
            steps = ladder.steps_for_shares(list(shares.values()))
        elif options.max_rate is not None:
            steps = [ladder.step_for_rate(options.max_rate)]
        else:
            step, profit = ladder.step_for_profit(_profits(ranked, options))
            steps = [step]
            remarks = [f"The approved rows earn {amount(profit)}, the most of any cut-off."]
        policy = listed.written(ladder.conditions(steps))
    rules, tally = policy.final.named_rules, rows.tally(policy)
    blank = policy.view(RowScorer).decide({}).action_rule
    # A rule that no row can reach would be an error of `check`.
    if any(not cells.any() and r.name != blank for r, cells in zip(rules, tally, strict=False)):
        idle = [number for number in idle_actions(policy) if rules[number] not in listed.kept]
        policy = listed.with_rules([rule for i, rule in enumerate(rules) if i not in idle])
        tally = np.delete(tally, idle, axis=0)
    ledger = Ledger(policy, ranked.outcomes.basis, ranked.outcomes.periods, tally)
    if shares:
        got = (figures.share for _, figures in ledger.by_action())
        pairs = (
            f"{literal(a)} {percent(g)} (asked: {percent(s)})"
            for (a, s), g in zip(shares.items(), got, strict=False)
        )
        remarks.append(f"Achieved: {', '.join(pairs)}. Rows with one score stay together.")
    if lacking := next((rule for rule in rules if rule.name == INCOMPLETE), None):
        remarks.append(
            f"A row that lacks an input which was never missing before gets "
            f"{literal(lacking.outcome.value)}. To score it instead, drop the rule `{INCOMPLETE}`."
        )
    if model.strategy:
        remarks.append(
            f"This replaces the earlier `decide` list, and keeps the "
            f"{counted(len(listed.kept), 'rule')} of it that did not read the score."
        )
    tell(rows.notes)
    return Cutoffs(policy, tuple(remarks), ledger, gains, rows.notes)


def _shares(options: CutoffOptions) -> dict[Label, float]:
    if (stated := options.share) is None:
        return {}
    texts = [stated] if isinstance(stated, str) else stated
    pairs = (
        list(texts.items())
        if isinstance(texts, Mapping)
        else [t.rpartition("=")[::2] for t in texts]
    )
    name, example = option_name("share"), option_name("share", {"approve": 0.8, "decline": "rest"})
    try:
        shares = {action: math.nan if share == "rest" else float(share) for action, share in pairs}
    except (TypeError, ValueError):
        shares = {}
    if (
        len(shares) < max(len(pairs), 2)
        or "" in shares
        or any(not 0 <= s <= 1 for s in shares.values() if s == s)
    ):
        raise RulebookError(
            f"{name} takes two actions or more, each once and with a share from 0 to 1, as in "
            f"{example}."
        )
    total, n_rests = np.nansum([*shares.values()]), sum(map(math.isnan, shares.values()))
    if n_rests > 1 or total > 1 + _SUM_TOLERANCE or (not n_rests and total < 1 - _SUM_TOLERANCE):
        raise RulebookError(
            f"The shares of {name} add up to {total:g}. Make that 1, or let one be `rest`."
        )
    return {
        action: share if share == share else max(1 - total, 0) for action, share in shares.items()
    }


def _usually_blank(model: Model, rows: ScoredRows) -> list[str]:
    """Our learners write `missing as` only where they saw no gap, unless told to fill gaps in."""
    is_filled = recorded_setting(model, "missing", "") == "impute"
    if not (is_filled or recorded_setting(model, "imported_from", "")):
        return []
    return rows.inputs_with_gaps()


def _profits(ranked: Ranked, options: CutoffOptions) -> Floats:
    """What approving each row earns."""
    outcomes, state = ranked.outcomes, ranked.outcomes.state

    def per_row(stated: Any) -> Floats:
        if isinstance(stated, str):
            return ranked.amounts[stated]
        if not 0 <= stated < math.inf:
            raise RulebookError("A gain and a loss are both 0 or more.")
        each = outcomes.sums[AMOUNT if outcomes.basis.amount else WEIGHT]
        return np.asarray(stated if each is None else stated * each)

    return np.select(
        [state == NON_EVENT, state == EVENT], [per_row(options.gain), -per_row(options.loss)]
    )


class _Ladder:
    """Step n puts the n safest levels on the safe side of a cut-off."""

    def __init__(self, listed: CutoffList, fixed: Model, ranked: Ranked) -> None:
        """`fixed` has only the rules of the list that do not cut the score."""
        levels, rule, self._outcomes, _ = ranked
        self._model, self._scores = listed.model, levels.scores
        n_actions, n_levels = len(listed.actions), len(levels.scores)
        actions = fixed.final.target.classes
        # A row's kind is the action that a fixed rule gives it, or `n_actions` if none does.
        kinds = [
            min(actions.index(r.outcome.value), n_actions - 1) for r in fixed.final.named_rules
        ]
        level = (
            np.where(rule < len(listed.above), n_levels, levels.of_rows)
            if listed.above
            else levels.of_rows
        )
        self._slots = level * (n_actions + 1) + np.array([*kinds, n_actions]).take(rule)
        self._shape = n_levels + 1, n_actions + 1
        self._cells = self._tally(self._outcomes)

    def _tally(self, outcomes: Outcomes) -> Tally:
        return outcomes.tally(self._slots, math.prod(self._shape)).reshape(*self._shape, 3, 4)

    @staticmethod
    def _so_far(cells: Floats) -> Floats:
        return np.concatenate([np.zeros((1, *cells.shape[1:])), cells[:-1].cumsum(axis=0)])

    def _approved(self, cells: Tally) -> Tally:
        """At each step of the one cut-off between two actions."""
        return np.asarray(self._so_far(cells[:, 0] + cells[:, -1]) + cells[-1, 0])

    def steps_for_shares(self, shares: list[float]) -> list[int]:
        weight = self._cells[..., WEIGHT].sum(axis=-1)
        so_far, wanted = self._so_far(weight), np.cumsum(shares) * weight.sum()
        steps: list[int] = []
        for action in reversed(range(len(shares) - 1)):
            # Rows of a fixed action count only as far as the last cut-off lets them through.
            fixed = so_far[steps[0] if steps else slice(None), : action + 1].sum(axis=-1)
            reached = so_far[:, -1] + fixed + weight[-1, : action + 1].sum()
            steps.append(
                int(np.abs(reached - wanted[action])[: steps[-1] + 1 if steps else None].argmin())
            )
        return steps[::-1]

    def step_for_rate(self, most: float) -> int:
        weight = self._approved(self._cells)[..., WEIGHT]
        known = weight[:, NON_EVENT:].sum(axis=1)
        rates = np.divide(weight[:, EVENT], known, out=np.full(len(known), np.inf), where=known > 0)
        if rates.min() > most:
            raise RulebookError(
                f"No cut-off keeps the event rate at or below {100 * most:.3g}%. The lowest is "
                f"{100 * rates.min():.3g}%."
            )
        return int(np.flatnonzero(rates <= most)[-1])

    def step_for_profit(self, profits: Floats) -> tuple[int, float]:
        earning = replace(self._outcomes, sums=(None, None, None, profits))
        earned = self._approved(self._tally(earning))[..., AMOUNT].sum(axis=1)
        return int(earned.argmax()), float(earned.max())

    def conditions(self, steps: list[int]) -> list[Expression | None]:
        ends = [*steps[1:], len(self._scores)]
        return [
            self._riskier(step) if step < end else None
            for step, end in zip(steps, ends, strict=True)
        ]

    def _riskier(self, step: int) -> Expression:
        score, scores = risk_score(self._model), self._scores
        if step == 0:
            return IsMissing(Name(score), negated=True)
        if score == POINTS_TOTAL:
            return Compare(Name(score), "<", Constant(int(scores[step - 1])))
        cut = short_cuts(scores[step - 1 : step], scores[step : step + 1], False)
        return Compare(Name(score), ">", Constant(float(cut[0])))
