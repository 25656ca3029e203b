"""Large named tuples that kernels hand on as one pointer.

numba passes each field of each array of a tuple as an argument of its own. With some hundreds of
those a call is slow to compile, and costs more than the search of a small node.
"""

from __future__ import annotations

from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

Fields = TypeVar("Fields", bound=type)


def by_reference(fields: Fields) -> Fields:
    """Decorates a `NamedTuple` that kernels neither make nor unpack, and read only by name."""
    as_tuple = typeof_impl.dispatch(tuple)
    typeof_impl.register(fields)(lambda value, context: _Reference(as_tuple(value, context)))
    return fields


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"&{target.name}")

    @property
    def mangling_args(self) -> Any:
        return "reference", (self.target,)


@register_model(_Reference)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Reference) -> None:
        super().__init__(manager, kind, manager[kind.target].get_value_type().as_pointer())


@unbox(_Reference)  # type: ignore[untyped-decorator]
def _on_the_stack(kind: _Reference, value: Any, unboxing: Any) -> NativeValue:
    """In the frame that calls the kernel, and so outlives it."""
    native = unboxing.unbox(kind.target, value)
    pointer = cgutils.alloca_once_value(unboxing.builder, native.value)

    def release() -> None:
        if unboxing.context.enable_nrt:
            unboxing.context.nrt.decref(
                unboxing.builder, kind.target, unboxing.builder.load(pointer)
            )
        if native.cleanup:
            native.cleanup()

    return NativeValue(pointer, native.is_error, release)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:  # type: ignore[override]
        return dict(zip(kind.target.fields, kind.target, strict=True)).get(name)


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, kind: _Reference, pointer: Any, name: str) -> Any:
    place = kind.target.fields.index(name)
    value = builder.load(cgutils.gep_inbounds(builder, pointer, 0, place))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))  # no store can change it
    return impl_ret_borrowed(context, builder, kind.target[place], value)
