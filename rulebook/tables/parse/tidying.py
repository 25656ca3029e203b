"""Labels lose stray spaces and separate accents when they are learned."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from rulebook.tables.arrow import Factorized, among, factorize, from_texts, to_mask, with_nulls
from rulebook.tables.raw_table import Origin
from rulebook.tables.spelling import tidy


class Tidied(NamedTuple):
    labels: Factorized
    spellings: dict[str, str]  # each untidy text, with its label
    blanks: list[str]  # untidy texts that are missing


def label_texts(factorized: Factorized, name: str, origin: Origin) -> Tidied:
    """A text column's labels, tidied. Blank ones are missing."""
    found = factorized.values
    texts = pc.utf8_trim_whitespace(found)
    if not to_mask(pc.string_is_ascii(texts)).all():
        texts = from_texts([text and tidy(text) for text in texts.to_pylist()]).cast(found.type)
    is_exact = origin.reading.keep_spellings and not origin.is_sheet
    kept = with_nulls(found if is_exact else texts, among(texts, ["", *origin.reading.na_values]))
    if kept.equals(found):
        return Tidied(factorized, {}, [])
    is_used, is_untidy = factorized.counts() > 0, to_mask(pc.not_equal(texts, found))
    places = np.flatnonzero(is_used & is_untidy).tolist()
    untidy = {found[place].as_py(): kept[place].as_py() for place in places}
    if origin.is_sheet and untidy and len(untidy) == is_used.sum():
        origin.tidied.setdefault(name, next(iter(untidy)))
        untidy = {}  # padding on every cell is the layout of the file
    merged = factorize(kept)
    labels = Factorized(
        merged.values, factorized.recoded(merged.codes.tolist()), factorized.ordered
    )
    blanks = sorted(text for text, label in untidy.items() if label is None)
    return Tidied(
        labels, {text: label for text, label in untidy.items() if label and label != text}, blanks
    )
