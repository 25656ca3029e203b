"""How numba kernels are declared. With NUMBA_DISABLE_JIT=1 they all run as plain Python."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

IS_COMPILED = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# `_nrt` is numba's private switch for reference counting, which is why pyproject.toml caps its
# version. With counting on, growing a full tree takes half as long again.
_PART: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}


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
    if IS_COMPILED:
        with suppress(RuntimeError):  # no folder is writable, so each run compiles
            compiled.enable_caching()
    return cast(Function, compiled)


def lean_kernel(function: Function) -> Function:
    """A `kernel` that allocates nothing, and so counts no references in its loops."""
    return kernel(function, _nrt=False)


def inline(function: Function) -> Function:
    """A part of a kernel that allocates nothing: inlined, and free of reference counting."""
    return cast(Function, numba.njit(**_PART, forceinline=True)(function))


def noinline(function: Function) -> Function:
    """An `inline` that is too large to be copied into each of its callers."""
    return cast(Function, numba.njit(**_PART)(function))


def inline_ir(function: Function) -> Function:
    """A part with one caller, into which it is copied before either is compiled.

    Each level of calls has all below it optimised anew, so levels are what compiling costs.
    """
    return cast(Function, numba.njit(inline="always")(function))


def record_type(fields: list[Any], align: bool = False) -> np.dtype[Any]:
    """A structured type whose fields are attributes, as they are in compiled code."""
    plain = np.dtype(fields, align=align)
    return plain if IS_COMPILED else np.dtype((np.record, plain))
