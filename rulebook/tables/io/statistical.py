"""The files of SAS, SPSS, Stata and Weka, with their value labels and missing codes."""

from __future__ import annotations

from typing import Any, BinaryIO, TextIO

import pyarrow as pa

from rulebook.errors import RulebookError
from rulebook.options import option_name
from rulebook.tables.arrow import Arrow
from rulebook.tables.io.memory import from_objects
from rulebook.tables.options import DEFAULTS
from rulebook.tables.raw_table import Origin

READERS = {"sas": "read_sas7bdat", "xport": "read_xport", "spss": "read_sav", "stata": "read_dta"}


def read_statistical(file: BinaryIO, form: str, origin: Origin) -> pa.Table:
    import pyreadstat

    # These files name their own encoding, so ours counts only if the user chose it.
    encoding = None if origin.reading.encoding == DEFAULTS.encoding else origin.reading.encoding
    try:
        frame, about = getattr(pyreadstat, READERS[form])(file, encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise RulebookError(
            f"{origin.title} cannot be read as a file of {form.upper()}: {error}. If its text is "
            f"at fault, pass {option_name('encoding')}."
        ) from None
    columns = {}
    for name, cells in frame.items():
        if cells.dtype.kind == "O":
            cells = cells.mask(cells == "")  # these programs have no other missing text
        labels = about.variable_value_labels.get(name, {})
        present = cells.dropna().unique().tolist()
        if labels and set(present) <= set(labels):
            is_ordered = about.variable_measure.get(name) == "ordinal"
            columns[name] = _labelled(
                cells.map(labels), [labels[code] for code in sorted(labels)], is_ordered
            )
            origin.note("labels", f"{origin.title}: codes are read as their value labels.")
        else:
            columns[name] = from_objects(cells)
    return pa.table(columns)


def read_arff(text: TextIO, origin: Origin) -> pa.Table:
    import arff

    try:
        content = arff.loads(text.read().removeprefix("\ufeff"))
    except arff.ArffException as error:
        raise RulebookError(f"{origin.title} cannot be read as ARFF: {error}") from None
    columns = []
    for place, (_, kind) in enumerate(content["attributes"]):
        cells = [row[place] for row in content["data"]]
        columns.append(
            _labelled(cells, kind, False) if isinstance(kind, list) else from_objects(cells)
        )
    return pa.table(columns, [name for name, _ in content["attributes"]])


def _labelled(cells: Any, labels: list[str], is_ordered: bool) -> Arrow:
    from pandas import Categorical

    return pa.array(Categorical(cells, list(dict.fromkeys(labels)), is_ordered))
