"""Labels that look as if they had an order: grades, numbered bands and scales of words."""

from __future__ import annotations

import re

from rulebook.ir.schema import Input, Kind

_GRADE = re.compile(r"([A-Z])\1{0,2}[0-9]?[+-]?")  # A, B2, BBB-
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_CODE = re.compile(r"code|zip|(?:^|[_ ])id$", re.IGNORECASE)
_SCALES = (
    {"none", "very low", "low", "medium", "mid", "moderate", "high", "very high"},
    {"very poor", "poor", "bad", "fair", "average", "good", "very good", "excellent"},
    {"tiny", "small", "medium", "large", "huge"},
    {"never", "rarely", "sometimes", "often", "always"},
)
_FEWEST_LABELS, _MOST_LABELS = 3, 60


def looks_ranked(declared: Input) -> bool:
    texts = [label for label in declared.labels[: _MOST_LABELS + 1] if isinstance(label, str)]
    if declared.kind is not Kind.LABELS or not _FEWEST_LABELS <= len(texts) <= _MOST_LABELS:
        return False
    if all(map(_GRADE.fullmatch, texts)):
        letters = {ord(text[0]) for text in texts}
        return min(letters) == ord("A") and max(letters) - min(letters) < len(letters) + 1
    words = {text.casefold().replace("_", " ") for text in texts}
    is_numbered = 4 * sum(bool(_NUMBER.search(text)) for text in texts) >= 3 * len(texts)
    is_numbered &= not _CODE.search(declared.name)
    return is_numbered or any(words <= scale for scale in _SCALES)
