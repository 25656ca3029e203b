"""Any supported file as a DataFrame."""

from typing import Any


def read_table(path: Any, **options: Any) -> Any:
    import pandas as pd

    return pd.read_csv(path, keep_default_na=False, na_values=[""], float_precision="round_trip")
