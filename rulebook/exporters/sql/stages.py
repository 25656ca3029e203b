"""The stages of a query that follow its inputs."""

from __future__ import annotations

from collections.abc import Sequence

from rulebook.exporters.branches import Choice
from rulebook.exporters.layout import batched
from rulebook.exporters.sql.steps import SqlWriter
from rulebook.exporters.storage import Storage

_MOST_ARGUMENTS = 100  # SQLite's functions take 127


class Stages:
    """`level` is the stage that takes the next step. A step can read those of lower levels."""

    def __init__(self, writer: SqlWriter) -> None:
        self._writer, self.level = writer, writer.first_free_level

    def step(self, name: str, text: str, storage: Storage) -> str:
        return self._writer.define(name, text, storage, self.level)

    def of_numbers(self, numbers: dict[str, str]) -> list[str]:
        """A whole stage."""
        steps = [self.step(name, text, Storage.NUMBER) for name, text in numbers.items()]
        self.level += 1
        return steps

    def numbered_case(self, branches: Choice | str) -> str:
        """Results are numbers with a comment, which a lone one drops: more SQL follows it."""
        return (
            branches.rpartition("  -- ")[0] or branches
            if isinstance(branches, str)
            else self._writer.case(branches)
        )

    def extreme(self, numbers: Sequence[str], function: str) -> str:
        while len(numbers) > 1:
            numbers = [
                function.format(", ".join(run)) if len(run) > 1 else run[0]
                for run in batched(numbers, _MOST_ARGUMENTS)
            ]
        return numbers[0]
