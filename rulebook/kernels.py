"""How numba kernels are declared. With NUMBA_DISABLE_JIT=1 they all run as plain Python."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from rulebook.memory import bulk_allocation

Function = TypeVar("Function", bound=Callable[..., Any])

IS_COMPILED = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _LinkedOnly(JITCodeLibrary):
    """A part runs only inside kernels, so it is not optimised and assembled on its own too."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for own, shared in zip(
            self._final_module.functions, self._shared_module.functions, strict=True
        ):
            if not own.is_declaration:
                own.linkage = "available_externally"
                if shared.linkage.name == "external":
                    shared.linkage = "linkonce_odr"


class _PartCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


# `_nrt` is numba's private switch for reference counting, which is why pyproject.toml caps its
# version. With counting on, growing a full tree takes half as long again.
_PART: dict[str, Any] = _OPTIONS | {
    "no_cpython_wrapper": True,
    "_nrt": False,
    "pipeline_class": _PartCompiler,
}


class _WhileCompiling(event.Listener):
    """Explains the wait, once, and shortens it. Kernels on the disk raise no event."""

    def __init__(self) -> None:
        self._is_due, self._under_way = True, list[ExitStack]()

    def on_start(self, started: Any) -> None:
        self._under_way.append(ExitStack())
        if started.data["dispatcher"].py_func.__module__.startswith("rulebook."):
            self._under_way[-1].enter_context(bulk_allocation())
            if self._is_due:
                self._is_due = False
                print("rulebook is compiling its kernels; later runs reuse them.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        if self._under_way:  # else it began before this module was imported
            self._under_way.pop().close()


event.register("numba:compile", _WhileCompiling())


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
