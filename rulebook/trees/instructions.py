"""Two machine instructions that tree kernels need and numba does not offer."""

from __future__ import annotations

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from rulebook.kernels import instruction


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


@instruction
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)` starts loading an item, counted flat, into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, array, *arguments)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read_and_keep_data = [cgutils.int32_t(flag) for flag in (0, 3, 1)]
        builder.call(hint, [builder.bitcast(pointer, cgutils.voidptr_t), *read_and_keep_data])

    return numba.void(array, numba.int64), generate


@instruction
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
