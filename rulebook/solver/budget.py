"""A limit on reasoning, counted in steps so that answers do not depend on the machine."""

_ASSURED = 300
_MOST_PER_QUESTION = 30_000
_RESERVE = 600_000  # a step takes some ten microseconds


class OutOfBudgetError(Exception):
    """The question is too hard. Callers answer "unknown" or leave a rule as it is."""


class Budget:
    """Each question has a few steps of its own; hard ones draw on a reserve that all share.

    Total work is therefore linear in the number of questions, and easy questions are still
    answered after hard ones have used up the reserve.
    """

    def __init__(self, reserve: int = _RESERVE, assured: int = _ASSURED) -> None:
        self._reserve, self._assured = reserve, assured
        self._spent = self._allowed = 0
        self.next_question()

    def next_question(self, size: int = 0) -> None:
        """Start a question. `size` is the work that it takes even when it is easy."""
        self._reserve -= max(0, self._spent)
        self._spent = -self._assured - size
        self._allowed = max(0, min(self._reserve, _MOST_PER_QUESTION))

    def spend(self, steps: int = 1) -> None:
        self._spent += steps
        if self._spent > self._allowed:
            raise OutOfBudgetError
