"""What ties a statement to its text: its place and its comments."""

from typing import NamedTuple


class Span(NamedTuple):
    """A stretch of one line of a rule file. Lines and columns count from 1."""

    line: int
    column: int
    width: int = 1


class Comments(NamedTuple):
    """A statement's comments, each as the text after its `#`."""

    above: tuple[str, ...] = ()
    beside: str | None = None

    @property
    def lines(self) -> tuple[str, ...]:
        return self.above if self.beside is None else (*self.above, self.beside)


NO_COMMENTS = Comments()
