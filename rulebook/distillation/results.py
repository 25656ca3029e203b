"""What distilling found out beside the rules. None of it is part of the rule file."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from rulebook.display import counted
from rulebook.distillation.measures import Fidelity
from rulebook.distillation.tradeoff import Tradeoff
from rulebook.errors import RulebookError
from rulebook.ir.model import Model
from rulebook.scoring.metrics_rules import RuleTable
from rulebook.trees.tasks import Task


class FromRows(NamedTuple):
    """The questions that need the training rows."""

    rules: Callable[[], RuleTable]
    tradeoff: Callable[[], Tradeoff]


@dataclass(eq=False, repr=False)
class Distilled:
    """It keeps the training rows, to answer later questions. A pickled copy does not."""

    model: Model
    task: Task
    notes: tuple[str, ...]
    held_out: Fidelity | None
    from_rows: FromRows | None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"from_rows": None}

    @property
    def fidelity(self) -> float | None:
        """On held-out rows: the share decided as the teacher does, or R² against its numbers."""
        return None if self.held_out is None else self.held_out.value

    @cached_property
    def tradeoff(self) -> Tradeoff:
        """Held-out score against size. It is measured when first read, which takes a while."""
        return self._need_rows().tradeoff()

    def rules(self) -> RuleTable:
        """The rules with their support and confidence on the training rows."""
        return self._need_rows().rules()

    def _need_rows(self) -> FromRows:
        if self.from_rows is None:
            raise RulebookError("A pickle leaves out the training rows. Distil again to ask this.")
        return self.from_rows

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
            rare = " For a rare class, try --class-weight balanced." * bool(model.target.classes)
            lines.append(
                f"No rule within the limits did enough better than the `else` alone.{rare}"
            )
        return "\n".join(lines)
