"""Any supported file as a DataFrame."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from rulebook.files import PathLike
from rulebook.ir.schema import Kind
from rulebook.options import tell
from rulebook.tables.arrow import Arrow, Cells, Factorized, factorize, is_text, to_arrow, to_numpy
from rulebook.tables.encoding import encode_cells, kind_held
from rulebook.tables.io.open import open_table
from rulebook.tables.options import reading_options
from rulebook.tables.parse.detect import interpret
from rulebook.tables.parse.tidying import label_texts
from rulebook.tables.schema.missing_codes import without_codes
from rulebook.tables.spelling import find_names

if TYPE_CHECKING:
    import pandas as pd


def read_table(path: PathLike, *, categorical: Iterable[str] = (), **options: Any) -> pd.DataFrame:
    """A file of any supported format, typed as `fit` would type it.

    `options` are those of `ReadOptions`. Columns named in `categorical` are known to hold labels.
    """
    import pandas as pd

    source = open_table(path, reading_options(options))
    origin = source.origin
    wanted = [categorical] if isinstance(categorical, str) else categorical
    labelled = set(find_names(wanted, source.names, origin.title).values())

    def typed(name: str, cells: Cells) -> Any:
        if isinstance(cells, Factorized):
            return source.arrow.column(source.names.index(name)).to_pandas()
        if not isinstance(cells, np.ndarray) and is_text(cells):
            text = cells
            cells = interpret(text, name, origin, exact=True, as_labels=name in labelled)
            if kind_held(cells) is Kind.LABELS:
                found = factorize(cells)
                labels = (
                    label_texts(found, name, origin).labels
                    if origin.is_sheet or origin.reading.na_values
                    else found
                )
                cells = text if labels is found else labels
        cells = without_codes(cells, origin.reading.na_values)
        return cells if isinstance(cells, np.ndarray) else _for_pandas(to_arrow(cells))

    columns = dict(zip(source.names, source.each(typed, source.names), strict=True))
    tell(origin.notes)
    return pd.DataFrame(columns, index=pd.RangeIndex(source.n_rows), copy=False)


def _for_pandas(array: Arrow) -> Any:
    """The usual pandas type, unless that would lose digits or the kind."""
    import pandas as pd

    special: dict[pa.DataType, Any] = {pa.date32(): pd.ArrowDtype(pa.date32())}
    if array.null_count:
        special[pa.bool_()] = pd.BooleanDtype()
        if array.type == pa.int64() and (np.abs(encode_cells(array)) >= 2**53).any():
            special[pa.int64()] = pd.Int64Dtype()
    if array.type in (pa.float64(), pa.int64()) and not array.null_count:
        numbers = to_numpy(array, array.type.to_pandas_dtype())
        return numbers if numbers.flags.writeable and numbers.flags.owndata else numbers.copy()
    # A table hands its text to pandas as it is; an array would build a Python string for each cell.
    column = pa.table([array], [""]).to_pandas(types_mapper=special.get, use_threads=False)[""]
    return column.copy() if isinstance(column.dtype, np.dtype) else column  # Arrow's is read-only
