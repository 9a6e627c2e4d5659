"""A class's annotations as a structured dtype, so that mypy checks the fields that compiled code uses."""

from collections.abc import Callable
from typing import Annotated, Any, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]  # annotated with its dtype, its length and its default
Index = Annotated[int, "<i2"]

_PLAIN = {float: "<f8", int: "<i8", bool: "?"}


def attribute_view(dtype: np.dtype[Any]) -> Callable[[np.void], Any]:
    """From a row to its fields as attributes. NumPy's own `record` takes twenty times as long over each."""

    def field(name: str) -> property:
        return property(lambda view: view._row[name], lambda view, value: view._row.__setitem__(name, value))

    return type("View", (_View,), {"__slots__": (), **{name: field(name) for name in dtype.names or ()}})


class _View:
    __slots__ = ("_row",)

    def __init__(self, row: np.void) -> None:
        self._row = row


def record_type(kind: type) -> tuple[np.dtype[Any], Array]:
    """The dtype, and a record with the defaults."""
    fields, defaults = [], {}
    for name, hint in get_type_hints(kind, include_extras=True).items():
        code, *array = hint.__metadata__ if get_origin(hint) is Annotated else [_PLAIN[hint]]
        fields.append((name, code, tuple(array[:1])))
        defaults[name] = array[1] if array else getattr(kind, name, 0)
    fields.sort(key=lambda field: -np.dtype(field[1]).itemsize)  # which aligns them
    record = np.zeros((), np.dtype(fields))
    for name, default in defaults.items():
        record[name] = default
    return record.dtype, record
