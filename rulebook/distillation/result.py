"""What distilling found out beside the rules. None of it is part of the rule file."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rulebook.display import counted
from rulebook.distillation.imitation import Imitation
from rulebook.distillation.measures import Fidelity
from rulebook.distillation.options import DistillOptions
from rulebook.distillation.teachers import Teacher, ensemble_answers
from rulebook.distillation.tradeoff import Tradeoff, measure_tradeoff
from rulebook.evaluation.evaluate import measure_rules
from rulebook.evaluation.per_rule import RuleTable
from rulebook.options import option_name
from rulebook.training.result import Training


@dataclass(eq=False, repr=False)
class Distilled(Training):
    options: DistillOptions
    held_out: Fidelity | None
    imitation: Imitation | None
    shown_on: Any  # the table with its real answers, and with the rows that overrides decide

    def __getstate__(self) -> dict[str, Any]:
        options = replace(self.options, sample_weight=None)
        return (
            self.__dict__
            | dict.fromkeys(("dataset", "imitation", "shown_on"))
            | {"options": options}
        )

    @property
    def recorded(self) -> dict[str, Any]:
        return {"teacher": self.imitation.teacher.name if self.imitation else "ensemble"}

    @property
    def fidelity(self) -> float | None:
        """On held-out rows: the share decided as the teacher does, or R² against its numbers."""
        return None if self.held_out is None else self.held_out.value

    @cached_property
    def tradeoff(self) -> Tradeoff:
        """Held-out score against size. It is measured when first read, which takes a while."""
        answers: Teacher = self.imitation.answers if self.imitation else ensemble_answers
        return measure_tradeoff(self._need_rows(), self.options, answers, bool(self.imitation))

    def rules(self) -> RuleTable:
        self._need_rows()
        return measure_rules(self.model, self.shown_on)

    def as_json(self) -> dict[str, Any]:
        return {
            "rules": self.model.n_rules,
            "conditions": self.model.n_conditions,
            "fidelity": self.fidelity,
            "fidelity_rows": None if self.held_out is None else self.held_out.rows,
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
            rare = f" For a rare class, try {option_name('class_weight', 'balanced')}." * bool(
                model.target.classes
            )
            lines.append(
                f"No rule within the limits did enough better than the `else` alone.{rare}"
            )
        return "\n".join(lines)
