"""What distilling found out beside the rules. None of it is part of the rule file."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rulebook.display import counted
from rulebook.distillation.learner import DEFAULT_SIZE
from rulebook.distillation.measures import Fidelity
from rulebook.distillation.options import DistillOptions
from rulebook.distillation.teachers import Teacher
from rulebook.distillation.tradeoff import Tradeoff, measure_tradeoff
from rulebook.evaluation.evaluate import measure_rules
from rulebook.evaluation.per_rule import RuleTable
from rulebook.options import option_name
from rulebook.training.result import Training


@dataclass(eq=False, repr=False)
class Distilled(Training):
    options: DistillOptions
    held_out: Fidelity | None
    teacher: Teacher
    shown_on: Any  # the table with its real answers, and with the rows that overrides decide

    def __getstate__(self) -> dict[str, Any]:
        options = replace(self.options, sample_weight=None)
        return (
            self.__dict__
            | dict.fromkeys(("dataset", "teacher", "shown_on", "source"))
            | {"options": options}
        )

    @property
    def recorded(self) -> dict[str, Any]:
        return self.defaults | {"teacher": self.teacher.name}

    @property
    def fidelity(self) -> float | None:
        """On held-out rows: the share decided as the teacher does, or R² against its numbers."""
        return None if self.held_out is None else self.held_out.value

    @cached_property
    def tradeoff(self) -> Tradeoff:
        """Held-out score against size. It is measured when first read, which takes a while."""
        return measure_tradeoff(self._need_rows(), self.options, self.teacher)

    def rules(self) -> RuleTable:
        if self.measured is not None:
            return self.measured
        self._need_rows()
        return measure_rules(self.model, self.shown_on)

    def as_json(self) -> dict[str, Any]:
        return {
            "rules": self.model.n_rules,
            "conditions": self.model.n_conditions,
            "fidelity": self.fidelity,
            "fidelity_rows": None if self.held_out is None else self.held_out.rows,
            "fidelity_by_class": [one._asdict() for one in self.held_out.by_class]
            if self.held_out
            else [],
            "trivial_fidelity": self.held_out and self.held_out.trivial,
            "probability_r2": self.held_out and self.held_out.probability_r2,
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        model = self.model
        lines = [
            *self.notes,
            f"{counted(model.n_rules, 'rule')}, {counted(model.n_conditions, 'condition')}.",
        ]
        if self.held_out is not None:
            lines.append(str(self.held_out))
        if model.n_rules == len(model.overrides):
            rare = f" For a rare class, use {option_name('objective', 'log_loss')}."
            rare *= self.options.objective == "mistakes"
            lines.append(
                f"No rule within the limits did enough better than the `else` alone.{rare}"
            )
        if (
            self.options.size is None
            and self.options.objective == "log_loss"
            and model.n_conditions >= DEFAULT_SIZE - 1
        ):
            lines.append(
                f"The default limit of {DEFAULT_SIZE} conditions binds: a longer list may do "
                f"better. Raise it with {option_name('size')}."
            )
        return "\n".join(lines)
