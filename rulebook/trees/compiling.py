"""What tree kernels need beyond `kernel` and `helper`: ways to compile, and two instructions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from rulebook.kernels import Function, kernel

# Without wrappers or reference counts, a function compiles faster and is cheap to call.
_INNER: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def lean_kernel(function: Function) -> Function:
    """A `kernel` that allocates nothing, and so counts no references in its loops."""
    compiled = kernel(function)
    getattr(compiled, "targetoptions", {})["_nrt"] = False
    return compiled


def inner(function: Function) -> Function:
    """A `helper` that is too large to be copied into each of its callers."""
    return cast(Function, numba.njit(**_INNER)(function))


def spliced(function: Function) -> Function:
    """A part with one caller, into which it is copied before either is compiled.

    Each level of calls has all below it optimised anew, so levels are what compiling costs.
    """
    return cast(Function, numba.njit(inline="always")(function))


_instruction: Callable[[Callable[..., Any]], Callable[..., None]] = intrinsic


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


@_instruction
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)` starts loading an item, counted flat, into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, array, *arguments)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read_and_keep_data = [cgutils.int32_t(flag) for flag in (0, 3, 1)]
        builder.call(hint, [builder.bitcast(pointer, cgutils.voidptr_t), *read_and_keep_data])

    return numba.void(array, numba.int64), generate


@_instruction
def add_four(typing_context: Any, array: Any, index: Any, addends: Any) -> Any:
    """`array[index : index + 4] += addends`, counted flat, as one vector addition."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.VectorType(ir.DoubleType(), 4)
        vector = ir.Constant(kind, None)
        for lane, addend in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
            vector = builder.insert_element(vector, addend, cgutils.int32_t(lane))
        first = _pointer(context, builder, array, *arguments[:2])
        pointer = builder.bitcast(first, kind.as_pointer())
        builder.store(builder.fadd(builder.load(pointer, align=8), vector), pointer, align=8)

    return numba.void(array, numba.int64, numba.types.UniTuple(numba.float64, 4)), generate
