"""Learning again as an earlier file was learned, and saying what changed."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rulebook.display import amount, counted, listing, percent
from rulebook.edit.nesting import in_flat_form
from rulebook.errors import RulebookError
from rulebook.ir.conditions import conjuncts
from rulebook.ir.model import Model
from rulebook.ir.rules import Else, Outcome, Rule, RuleList
from rulebook.language.literals import print_value
from rulebook.learners.registry import fit_model, options_for
from rulebook.options import option_name, refuse_unknown
from rulebook.scoring.predict import predictor_of
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions
from rulebook.tables.schema.convert import conform
from rulebook.training.keeping import as_declared_in, put_beneath
from rulebook.training.record import recorded_options
from rulebook.trees.options import FitOptions

_NAMED = 8


def fit_as_asked(
    data: Any,
    target: str | None,
    chosen: dict[str, Any],
    reading: ReadOptions,
    keep: Model | None,
    like: Model | None,
) -> tuple[Model, Any]:
    if like is not None and keep is None:
        return _fit_like(like, data, target, chosen, reading)
    if like is not None:
        raise RulebookError(
            f"{option_name('like')} keeps all that {option_name('keep')} does. Give only that."
        )
    if target is None:
        raise RulebookError(f"Name the column to predict with {option_name('target')}.")
    refuse_unknown(chosen, FitOptions, ReadOptions)
    return fit_model(data, target, FitOptions(**chosen), reading, keep)


def _fit_like(
    old: Model,
    data: Any,
    target: str | None,
    chosen: Mapping[str, Any],
    reading: ReadOptions | None,
) -> tuple[Model, Any]:
    """`chosen` options replace recorded ones. The result's notes say what changed."""
    options, source = recorded_options(old, **chosen), open_table(data, reading)
    target = target or old.target.name
    # Only what people wrote around the rules is kept; what they wrote on them is carried below.
    kept = replace(old, body=RuleList((), Else(Outcome(old.lists[0].otherwise.outcome.value))))
    training: Any
    if options["algorithm"] == "distill":
        from rulebook.distillation.distill import distill_model

        _, training = distill_model(source, target, options_for(options), None, kept, None)
    elif options["algorithm"] == "mine":
        from rulebook.mining.mine import mine_model
        from rulebook.mining.options import MineOptions

        del options["algorithm"], options["task"]
        refuse_unknown(options, MineOptions)
        declared = as_declared_in(kept, source)
        _, training = mine_model(declared, target, MineOptions(**options))
        put_beneath(kept, training, declared)
    else:
        _, training = fit_model(source, target, options_for(options), None, kept)
    flat = old if old.ensemble else in_flat_form(old)
    training.model = _with_reasons(flat, training.model)
    training.notes += (
        *_changed_rules(flat, training.model),
        *_changed_rows(old, training.model, source),
    )
    return training.model, training


def _key(rule: Rule) -> Hashable:
    """A rule survives if it gives the same class on the same conditions."""
    return frozenset(conjuncts(rule.condition)), rule.outcome.value if rule.outcome.shares else None


def _with_reasons(old: Model, new: Model) -> Model:
    if old.ensemble and new.ensemble:
        before = {member.name: member for member in old.ensemble.members if old.scale}
        members = (
            replace(m, reason=was.reason, code=was.code, comments=was.comments)
            if (was := before.get(m.name))
            else m
            for m in new.ensemble.members
        )
        return replace(new, body=replace(new.ensemble, members=tuple(members)))
    if not (old.rule_list and new.rule_list):
        return new
    rules = {_key(rule): rule for rule in old.rule_list.rules}

    def carried(own: Any, was: Any) -> Any:
        if was is None:
            return own
        outcome = replace(
            own.outcome, reason=was.outcome.reason or own.outcome.reason, code=was.outcome.code
        )
        return replace(own, outcome=outcome, comments=was.comments)

    listed, otherwise = new.rule_list, old.rule_list.otherwise
    is_same = otherwise.outcome.value == listed.otherwise.outcome.value
    fresh = tuple(carried(rule, rules.get(_key(rule))) for rule in listed.rules)
    return replace(
        new,
        body=replace(
            listed, rules=fresh, otherwise=carried(listed.otherwise, otherwise if is_same else None)
        ),
    )


def _changed_rules(old: Model, new: Model) -> Iterator[str]:
    if old.rule_list and new.rule_list:
        before, after = (
            {
                _key(rule): name
                for rule, name in list(zip(m.named_rules, m.rule_names, strict=False))[
                    len(m.overrides) :
                ]
            }
            for m in (old, new)
        )
        yield (
            f"The new file keeps {len(before.keys() & after.keys())} of the "
            f"{counted(len(before), 'old rule')}."
        )
        for word, own, other in (("Gone", before, after), ("New", after, before)):
            if names := [name for key, name in own.items() if key not in other]:
                yield f"{word}: {listing(names, _NAMED)}."
    if lost := sorted(_reasons(old) - _reasons(new)):
        yield (
            f"Not kept: the reasons {listing([*map(print_value, lost)], _NAMED)}, since their "
            "rules are gone."
        )


def _reasons(model: Model) -> set[str]:
    given = [*model.outcomes, *(model.ensemble.members if model.ensemble else ())]
    return {one.reason for one in given if one.reason is not None}  # type: ignore[attr-defined]


def _changed_rows(old: Model, new: Model, source: Any) -> Iterator[str]:
    try:
        scores = [
            predictor_of(m)
            .score(conform(source, m.used_inputs, ReadOptions(allow_near_labels=True)))
            .final
            for m in (old, new)
        ]
    except RulebookError:  # the old rules read a column that is gone
        return
    before, after = (
        np.array(m.final.target.classes, object)[s.decision]
        if m.final.target.classes
        else s.decision
        for m, s in zip((old, new), scores, strict=True)
    )
    if new.final.target.classes:
        yield (
            f"The answer changes on {percent(float(np.mean(before != after)))} of these rows; "
            "`diff` shows where."
        )
    else:
        yield f"The prediction moves by {amount(float(np.abs(after - before).mean()))} on average."
