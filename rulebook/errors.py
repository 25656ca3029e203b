"""The one exception that callers need to catch."""

from collections.abc import Iterable


class RulebookError(ValueError):
    """Bad input or usage. The message says where the trouble is and what to do."""


def did_you_mean(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `word` most likely misspells, if any is close."""
    from difflib import get_close_matches

    folded = {candidate.casefold(): candidate for candidate in candidates}
    close = get_close_matches(word.casefold(), folded, n=1)
    return folded[close[0]] if close else None
