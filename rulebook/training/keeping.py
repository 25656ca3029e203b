"""Learning again under what people wrote in an earlier rule file."""

from __future__ import annotations

from dataclasses import replace

from rulebook.edit.carry_over import carry_over, kept_declarations, not_kept
from rulebook.ir.model import Model
from rulebook.options import tell
from rulebook.tables.raw_table import RawTable
from rulebook.tables.spelling import find_names
from rulebook.training.result import Training


def as_declared_in(kept: Model, source: RawTable) -> RawTable:
    declared = kept_declarations(kept)
    found = find_names(declared, source.names, source.origin.title, optional=declared)
    return replace(source, declared={column: declared[name] for name, column in found.items()})


def put_beneath(kept: Model, training: Training, source: RawTable) -> None:
    """The result then speaks of the rules as they are saved."""
    training.model, lost = carry_over(kept, training.model), not_kept(kept)
    training.notes += tuple(lost)
    training.source = replace(
        source,
        origin=replace(
            source.origin, reading=replace(source.origin.reading, allow_near_labels=True)
        ),
    )
    tell(lost)
