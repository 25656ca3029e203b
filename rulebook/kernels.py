"""How numba kernels are declared, and how they read the caller's columns without a copy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**options)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # a read-only install with no writable cache folder: compile each run
        return cast(Function, compiled)
    return cast(Function, compiled)


def addresses(columns: Sequence[NDArray[Any]]) -> NDArray[np.int64]:
    """(address, stride in bytes) of each column. The caller keeps the columns alive."""
    pairs = [(column.ctypes.data, column.strides[0]) for column in columns]
    return np.array(pairs, np.int64).reshape(-1, 2)


def _loader(item: Any) -> Any:
    def load(typing_context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointer = builder.inttoptr(arguments[0], context.get_value_type(item).as_pointer())
            return builder.load(pointer, align=1)

        return item(numba.int64), generate

    return intrinsic(load)


# In a kernel, `float_at(address + row * stride)` is a column's value.
float_at = _loader(numba.float64)
code_at = _loader(numba.int32)
