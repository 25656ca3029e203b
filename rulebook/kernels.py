"""How numba kernels are declared, and how they read the caller's columns without a copy."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Without wrappers or reference counts, a function compiles faster and is cheap to call.
_PART: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}

instruction: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class _CompilingNotice(event.Listener):
    """Explains the wait, once. Kernels that load from the disk cache raise no event."""

    is_due = True

    def on_start(self, started: Any) -> None:
        if self.is_due and started.data["dispatcher"].py_func.__module__.startswith("rulebook."):
            self.is_due = False
            print("rulebook is compiling its kernels; later runs reuse them.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        """Nothing to add."""


event.register("numba:compile", _CompilingNotice())


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL."""
    compiled = numba.njit(**_OPTIONS, **options)(function)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        with suppress(RuntimeError):  # no folder is writable, so each run compiles
            compiled.enable_caching()
    return cast(Function, compiled)


def lean_kernel(function: Function) -> Function:
    """A `kernel` that allocates nothing, and so counts no references in its loops."""
    return kernel(function, _nrt=False)


def helper(function: Function) -> Function:
    """A part of a kernel that allocates nothing: inlined, and free of reference counting."""
    return cast(Function, numba.njit(**_PART, forceinline=True)(function))


def inner(function: Function) -> Function:
    """A `helper` that is too large to be copied into each of its callers."""
    return cast(Function, numba.njit(**_PART)(function))


def spliced(function: Function) -> Function:
    """A part with one caller, into which it is copied before either is compiled.

    Each level of calls has all below it optimised anew, so levels are what compiling costs.
    """
    return cast(Function, numba.njit(inline="always")(function))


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


@instruction
def bits_at(typing_context: Any, address: Any, offset: Any) -> Any:
    """The 64 bits at `offset` bytes past an address. Keeping the two apart lets loops vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte, word = (context.get_value_type(t).as_pointer() for t in (numba.uint8, numba.uint64))
        pointer = builder.gep(builder.inttoptr(arguments[0], byte), [arguments[1]])
        return builder.load(builder.bitcast(pointer, word), align=1)

    return numba.uint64(numba.int64, numba.int64), generate


# In a kernel, `float_at(address + row * stride)` is a column's value.
float_at = _loader(numba.float64)
code_at = _loader(numba.int32)
