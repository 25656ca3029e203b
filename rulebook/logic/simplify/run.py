"""The shortest list that can be found and proven to mean the same."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from rulebook.compile.plan import plan_rules
from rulebook.compile.row import RowScorer
from rulebook.edit.flatten import reads_of
from rulebook.edit.generated_lets import without_idle_splits
from rulebook.edit.nesting import in_flat_form, in_nested_form
from rulebook.edit.phrasebook import Phrasebook
from rulebook.ir.guards import Variable
from rulebook.ir.model import DECIDING_RULE, PROBABILITY_OF_EVENT, Example, Model
from rulebook.ir.reasons import has_support
from rulebook.ir.rewrite import with_final, with_outcomes
from rulebook.ir.rules import Combine, Ensemble, RuleList
from rulebook.ir.schema import Label
from rulebook.logic.simplify.passes import SHORT_LIST, TRUE, Entry, Trimmer, size_of
from rulebook.logic.simplify.rebuild import rebuilt_list, with_tests_updated
from rulebook.logic.simplify.reorder import best_order
from rulebook.logic.simplify.supports import with_supports
from rulebook.memory import bulk_allocation
from rulebook.options import option_name
from rulebook.progress import progress
from rulebook.solver.equivalence import GuardList, proven_alike
from rulebook.solver.outcomes import member_results, result_of
from rulebook.solver.search import Search


@dataclass(frozen=True, repr=False)
class Simplification:
    before: Model
    after: Model
    decisions_only: bool
    is_complete: bool  # false if the work limit held anything back
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        kept = "decision and reason" if self.decisions_only else "decision, probability and reason"
        lines = [
            f"Rules: {self.before.n_rules:,} -> {self.after.n_rules:,}. "
            f"Conditions: {self.before.n_conditions:,} -> {self.after.n_conditions:,}.",
            f"Proven: every {kept} is the same for every possible row.",
        ]
        if not self.is_complete:
            lines.append("The work limit was reached, so the rules are less simplified than usual.")
        if self.decisions_only and _has_shares(self.before) and not _has_shares(self.after):
            lines.append(
                f"The shares are dropped. To measure them again, give {option_name('data')} or "
                "use `refit`."
            )
        if has_support(self.before) and not has_support(self.after):
            lines.append(
                "Some members lost their supports, so Shapley values now need "
                f"{option_name('background')}, and there are no ranked reasons."
            )
        return "\n".join([*lines, *self.notes])


def _has_shares(model: Model) -> bool:
    return any(outcome.shares for outcome in model.lists[0].outcomes)


def simplification(model: Model, decisions: bool = False) -> Simplification:
    """With `decisions`, rules that differ only in their shares may merge, and shares are dropped.

    Overrides stay as written and play no part, so removing one later uncovers the same rules.
    An ensemble's decisions rest on its members' numbers, so these are always kept.
    """
    if any(listed.is_nested for stage in model.stages for listed in stage.lists):
        flat = simplification(in_flat_form(model), decisions)
        return replace(flat, before=model, after=in_nested_form(flat.after))
    if model.strategy:
        return _with_strategy(model, decisions)
    if model.scale or (model.target.is_action and _has_further_reasons(model)):
        why = (
            "A scorecard" if model.scale else "A `decide` list with several reasons for one action"
        )
        return Simplification(model, model, False, True, (f"{why} stays as it is written.",))
    simplifier, classes, body = _Simplifier(model), model.target.classes, model.body
    decisions = decisions and isinstance(body, RuleList)
    with bulk_allocation():
        if isinstance(body, Ensemble):
            after = replace(model, body=simplifier.ensemble(body, classes))
        else:
            body = _without_shares(body) if decisions else body
            results = [result_of(outcome, classes) for outcome in body.outcomes]
            body, origins = simplifier.rule_list(body, results, set(model.rule_names))
            after = with_tests_updated(model, replace(model, body=body), origins)
    notes = ("Only a row's first reason is proven the same.",) * _has_further_reasons(model)
    after = after if model.upstream else without_idle_splits(after)
    return Simplification(model, after, decisions, simplifier.is_complete, notes)


def _with_strategy(model: Model, decisions: bool) -> Simplification:
    """Each list on its own. What the second reads of the first must stay as it is."""
    reads, predicting = reads_of(model), model.predicting
    if DECIDING_RULE in reads:
        note = "The rules that predict stay as written, since `decide` names them."
        first = Simplification(predicting, predicting, False, True, (note,))
    else:
        first = simplification(predicting, decisions and PROBABILITY_OF_EVENT not in reads)
    second = simplification(replace(model.final, tests=()))
    after = with_final(replace(first.after, lets=model.lets, strategy=model.strategy), second.after)
    tests = (_citing_anew(test, model, after) for test in model.final.tests)
    after = without_idle_splits(replace(after, tests=(*first.after.tests, *tests)))
    is_complete, notes = first.is_complete and second.is_complete, first.notes + second.notes
    return Simplification(model, after, first.decisions_only, is_complete, notes)


def _citing_anew(test: Example, old: Model, new: Model) -> Example:
    before, after = (m.view(RowScorer).decide(dict(test.row)).action_rule for m in (old, new))
    is_failing = test.by != before and test.by in new.final.rule_names
    return test if test.by is None or is_failing else replace(test, by=after)


def _has_further_reasons(model: Model) -> bool:
    """Whether a rule that does not decide a row may still give it a reason."""
    if not (model.has_reasons or model.has_codes) or (
        model.lists[0].partition and not model.overrides
    ):
        return False
    given = {
        (o.value, o.reason, o.code) for o in model.outcomes if (o.reason, o.code) != (None, None)
    }
    return len(given) > len({value for value, _, _ in given})


def _without_shares(listed: RuleList) -> RuleList:
    return with_outcomes(listed, [replace(outcome, shares=None) for outcome in listed.outcomes])


class _Simplifier:
    def __init__(self, model: Model) -> None:
        self._symbols = model.symbols
        # Surrogates make for hard questions and few savings.
        splits = {model.symbols.terms[let.name] for let in model.lets if let.generated}
        opaque = {term for term in splits if isinstance(term, Variable)}
        self._search, self._proof_search = Search(opaque=opaque), Search(opaque=opaque)
        self._support_search = Search(opaque=opaque)  # so as not to use up the proof's budget
        self.is_complete = True

    def ensemble(self, ensemble: Ensemble, classes: Sequence[Label]) -> Ensemble:
        members = []
        with progress("Simplifying members", len(ensemble.members)) as advance:
            for member in ensemble.members:
                body = member.body
                if ensemble.combine is not Combine.MEAN:  # only a mean reads its members' shares
                    body = _without_shares(body)
                taken = {rule.name for rule in body.rules if rule.name}
                shorter, _ = self.rule_list(body, member_results(ensemble, member, classes), taken)
                shorter = with_supports(body, shorter, self._symbols, self._support_search)
                members.append(replace(member, body=shorter))
                advance()
        return replace(ensemble, members=tuple(members))

    def rule_list(
        self, listed: RuleList, results: Sequence[Hashable], taken_names: set[str]
    ) -> tuple[RuleList, list[int]]:
        """The shorter list, and for each of its rules and its else, the one that it stems from."""
        conditions = [*(rule.condition for rule in listed.rules), TRUE]
        guards = map(self._symbols.guard, conditions)
        written = list(map(Entry, conditions, guards, results, range(len(conditions))))
        phrasebook = Phrasebook(self._symbols, conditions[:-1])
        plan = plan_rules(listed.rules, self._symbols)
        reordered = [
            Entry(phrasebook.condition(guard, conditions[origin]), guard, results[origin], origin)
            for guard, origin in best_order(plan, results, self._search.possible)
        ]
        starts = [written, reordered]
        if listed.partition or len(written) > SHORT_LIST or size_of(reordered) >= size_of(written):
            starts = [min(starts, key=size_of)]
        trimmer = Trimmer(self._symbols, phrasebook, self._search)
        first, *others = map(trimmer.trimmed, starts)
        # A person's order gives way only to one with fewer conditions and no more rules.
        entries = min([first, *(o for o in others if len(o) <= len(first))], key=size_of)
        is_proven = proven_alike(
            self._guard_list(written), self._guard_list(entries), self._proof_search
        )
        self.is_complete &= is_proven and not trimmer.gave_up
        entries = entries if is_proven else written
        return rebuilt_list(listed, entries, taken_names), [entry.origin for entry in entries]

    def _guard_list(self, entries: list[Entry]) -> GuardList:
        """From the conditions as they will be printed, so that the proof covers the wording too."""
        guards = [self._symbols.guard(entry.condition) for entry in entries[:-1]]
        return GuardList(guards, [entry.result for entry in entries])
