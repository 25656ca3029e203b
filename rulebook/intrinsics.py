"""Machine instructions that kernels need and numba does not offer, each with its plain meaning."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from rulebook.kernels import IS_COMPILED


def addresses(columns: Sequence[NDArray[Any]]) -> NDArray[np.int64]:
    """(address, stride in bytes) of each column. The caller keeps the columns alive."""
    pairs = [(column.ctypes.data, column.strides[0]) for column in columns]
    return np.array(pairs, np.int64).reshape(-1, 2)


def _instruction(plain: Callable[..., Any], result: Any) -> Callable[[Any], Callable[..., Any]]:
    """Decorates a code generator. `plain` runs in its place where nothing is compiled."""

    def declare(generate: Any) -> Callable[..., Any]:
        def typed(typing_context: Any, *arguments: Any) -> Any:
            def unpacked(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
                return generate(
                    context, builder, arguments, cgutils.unpack_tuple(builder, packed[0])
                )

            return result(numba.types.StarArgTuple.from_types(arguments)), unpacked

        return intrinsic(typed) if IS_COMPILED else plain

    return declare


def _loader(item: Any, stored: Any) -> Callable[..., Any]:
    """`load(address, offset)`. Keeping the two apart lets loops vectorise."""

    @_instruction(lambda at, offset: item(stored.from_address(int(at + offset)).value), item)
    def load(context: Any, builder: Any, types: Any, values: Any) -> Any:
        pointer = builder.gep(builder.inttoptr(values[0], cgutils.voidptr_t), [values[1]])
        wanted = context.get_value_type(item).as_pointer()
        return builder.load(builder.bitcast(pointer, wanted), align=1)

    return load


# In a kernel, `float_at(address, row * stride)` is a column's value, read without a copy.
float_at = _loader(numba.float64, ctypes.c_double)
code_at = _loader(numba.int32, ctypes.c_int32)
bits_at = _loader(numba.uint64, ctypes.c_uint64)


@_instruction(lambda word: np.uint64((int(word) & -int(word)).bit_length() - 1), numba.uint64)
def trailing_zeros(context: Any, builder: Any, types: Any, values: Any) -> Any:
    return builder.cttz(values[0], cgutils.false_bit)


def _pointer(context: Any, builder: Any, types: Any, values: Any) -> Any:
    """To the item of an array, counted flat, that the first two arguments name."""
    return builder.gep(context.make_array(types[0])(context, builder, values[0]).data, [values[1]])


@_instruction(lambda array, index: None, numba.void)
def prefetch(context: Any, builder: Any, types: Any, values: Any) -> None:
    """`prefetch(array, index)` starts loading an item into the cache."""
    pointer = builder.bitcast(_pointer(context, builder, types, values), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    read_and_keep_data = [cgutils.int32_t(flag) for flag in (0, 3, 1)]
    builder.call(hint, [pointer, *read_and_keep_data])


@_instruction(lambda array, index, addends: array[index : index + 4].__iadd__(addends), numba.void)
def add_four(context: Any, builder: Any, types: Any, values: Any) -> None:
    """`array[index : index + 4] += addends`, as one vector addition."""
    kind = ir.VectorType(ir.DoubleType(), 4)
    vector = ir.Constant(kind, None)
    for lane, addend in enumerate(cgutils.unpack_tuple(builder, values[2])):
        vector = builder.insert_element(vector, addend, cgutils.int32_t(lane))
    pointer = builder.bitcast(_pointer(context, builder, types, values), kind.as_pointer())
    builder.store(builder.fadd(builder.load(pointer, align=8), vector), pointer, align=8)
