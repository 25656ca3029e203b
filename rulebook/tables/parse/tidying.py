"""Labels that people typed lose stray spaces and separate accents; the user is always told."""

from __future__ import annotations

import pyarrow.compute as pc

from rulebook.ir.schema import Label
from rulebook.language.literals import print_value
from rulebook.tables.arrow import Factorized, among, factorize, from_texts, to_mask, with_nulls
from rulebook.tables.parse.labels import stand_in
from rulebook.tables.raw_table import Origin
from rulebook.tables.spelling import tidy


def label_texts(factorized: Factorized, name: str, origin: Origin) -> Factorized:
    """A text column's labels. In a sheet they are tidied, and blank ones are missing."""
    found, absent = factorized.values, [*origin.reading.na_values]
    texts = pc.utf8_trim_whitespace(found)
    if origin.is_sheet:
        absent.append("")
        if not to_mask(pc.string_is_ascii(texts)).all():
            texts = from_texts([tidy(text) for text in texts.to_pylist()]).cast(found.type)
    kept = with_nulls(texts if origin.is_sheet else found, among(texts, absent))
    if kept.equals(found):
        return factorized
    changed = to_mask(pc.not_equal(kept, found))
    if changed.any():
        index = int(changed.argmax())
        note_tidied(found[index].as_py(), kept[index].as_py(), name, origin)
    merged = factorize(kept)
    return Factorized(merged.values, factorized.recoded(merged.codes.tolist()), factorized.ordered)


def note_tidied(found: str, label: Label, name: str, origin: Origin) -> None:
    origin.note(
        "tidied",
        f"stray spaces or separate accents were tidied, as in {print_value(found)}. SQL matches "
        f"labels exactly, so if your database holds them untidied, {stand_in(found, label, name)}.",
        name,
    )
