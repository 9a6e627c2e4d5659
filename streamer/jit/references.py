"""Named tuples that compiled code takes by address.

Numba passes a tuple by value, and an array as seven or more words. A model has some sixty arrays, so each
call would copy hundreds of words, and most of the compiler's time would go into the code that does so.
"""

import struct
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Generic, TypeVar, cast, get_origin, get_type_hints

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, register_model
from numba.np.numpy_support import as_dtype

from streamer.jit.arrays import Floats, Ints

Fields = TypeVar("Fields", bound=tuple[Any, ...])

# In such a tuple, `Floats` and `Ints` have one dimension.
Matrix = Annotated[Floats, types.float64[:, ::1]]
Matrices = Annotated[Floats, types.float64[:, :, ::1]]
_PLAIN = {float: types.float64, int: types.int64, bool: types.boolean}
_VECTORS = {Floats: types.float64[::1], Ints: types.int64[::1]}
_WORD = ir.IntType(64)


class Pinned(Generic[Fields]):
    """The address is good for as long as this object lives. The arrays are shared, and not copied."""

    __slots__ = ("_words", "address", "fields")

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self._words = np.array(_words(fields, []), np.int64)
        self.address: int = self._words.ctypes.data

    def replace(self, fields: Fields) -> None:
        """At the same address."""
        self._words[:], self.fields = _words(fields, []), fields

    def __reduce__(self) -> tuple[Any, ...]:
        return Pinned, (self.fields,)


def reader_of(kind: type[Fields]) -> Callable[[int], Fields]:
    """A function for compiled code, from the address of a pinned tuple to its fields."""

    def codegen(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], _WORD.as_pointer())

    return cast(Any, intrinsic(lambda _context, address: (_Reference(kind)(types.int64), codegen)))


class _Reference(types.Type):  # type: ignore[misc]
    def __init__(self, kind: type) -> None:
        self.kind = kind
        super().__init__(f"{kind.__module__}.{kind.__name__}")


register_model(_Reference)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORD.as_pointer()))


@cache
def _layout(kind: type) -> dict[str, tuple[int, Any]]:
    """Each field's first word, and its type. An array is its address and its shape."""
    fields, offset = {}, 0
    for name, hint in get_type_hints(kind, include_extras=True).items():
        stated = hint.__metadata__[0] if get_origin(hint) is Annotated else None
        own = stated or _PLAIN.get(hint) or _VECTORS.get(hint) or _Reference(hint)
        fields[name], offset = (offset, own), offset + _size(own)
    return fields


def _size(kind: Any) -> int:
    if isinstance(kind, _Reference):
        return sum(_size(own) for _, own in _layout(kind.kind).values())
    return 1 + getattr(kind, "ndim", 0)


@cache
def _expected(kind: type) -> list[tuple[str, np.dtype[Any] | None, int]]:
    """For each field, its name, its dtype unless it is a tuple, and its dimensions."""
    return [
        (name, None if isinstance(own, _Reference) else as_dtype(getattr(own, "dtype", own)), _size(own) - 1)
        for name, (_, own) in _layout(kind).items()
    ]


def _words(fields: tuple[Any, ...], words: list[int]) -> list[int]:
    for (name, dtype, dimensions), value in zip(_expected(type(fields)), fields, strict=True):
        if dtype is None:
            _words(value, words)
        elif not dimensions:
            words.append(struct.unpack("q", struct.pack("d", value))[0] if dtype.kind == "f" else int(value))
        elif value.dtype == dtype and value.ndim == dimensions and value.flags.c_contiguous:
            words += value.ctypes.data, *value.shape
        else:
            raise TypeError(
                f"{type(fields).__name__}.{name} is no contiguous {dimensions}-d array of {dtype}"
            )
    return words


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return _layout(reference.kind).get(name, (0, None))[1]


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, reference: _Reference, words: Any, name: str) -> Any:
    offset, kind = _layout(reference.kind)[name]

    def word(index: int) -> Any:
        value = builder.load(builder.gep(words, [_WORD(offset + index)]))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))  # so it may leave a loop
        return value

    if isinstance(kind, _Reference):
        return builder.gep(words, [_WORD(offset)])
    if not isinstance(kind, types.Array):
        convert = builder.trunc if kind == types.boolean else builder.bitcast
        return convert(word(0), context.get_value_type(kind))
    array, shape = context.make_array(kind)(context, builder), [word(1 + axis) for axis in range(kind.ndim)]
    strides = [_WORD(as_dtype(kind.dtype).itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.inttoptr(word(0), array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()
