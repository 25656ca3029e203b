"""The one exception that callers need to catch, and the one warning."""

from collections.abc import Iterable


class RulebookError(ValueError):
    """Bad input or usage. The message says where the trouble is and what to do."""


class RulebookWarning(UserWarning):
    """Something was left out, merged or read in a way that the caller may not expect."""


def did_you_mean(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `word` most likely misspells, if any is close.

    Codes with other numbers in them, such as M370 and M397, are other things and never close.
    """
    from difflib import get_close_matches

    digits = _digits(word)
    folded = {c.casefold(): c for c in candidates if not digits or _digits(c) in (digits, "")}
    close = get_close_matches(word.casefold(), folded, n=1)
    return folded[close[0]] if close else None


def _digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text)).lstrip("0")
