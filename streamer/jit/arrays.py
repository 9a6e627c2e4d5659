"""Array types, and the decorators that compile loops over them."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable
from numpy.typing import NDArray

from streamer.jit.linking import SubroutineCompiler

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Records = NDArray[Any]
Record = Any  # one row of a structured array, whose fields compiled code reads as attributes

PACKAGE = Path(__file__).parents[1]
Function = TypeVar("Function", bound=Callable[..., Any])


def doubled(array: NDArray[Any]) -> NDArray[Any]:
    """With as many rows of zeros again. They cost no memory until they are used."""
    larger = np.zeros((2 * len(array), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def concatenated(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Of one type. NumPy would compare and copy a structured one field by field."""
    kind = arrays[0].dtype
    return np.concatenate([array.view(f"V{kind.itemsize}") for array in arrays]).view(kind)


class _DiskCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba keys its cache on the function's own file, and would run stale code from any other.
        folder = Path(function.__code__.co_filename).parent
        self._cache_file._source_stamp = (
            digest_of(folder),
            digest_of(PACKAGE / "engine"),
            digest_of(PACKAGE / "jit"),
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, SciPy too: half a second and 50 MB."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk only costs the next start its time
            super().save_overload(signature, compiled)


def _compiler(*, nogil: bool = True, **options: Any) -> Callable[[Function], Function]:
    def compile_(function: Function) -> Function:
        dispatcher = numba.njit(nogil=nogil, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
        with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
            dispatcher._cache = _DiskCache(function)
        return cast(Function, dispatcher)

    return compile_


@cache
def digest_of(folder: Path) -> str:
    """Of the source in it."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.glob("*.py")))).hexdigest()


def _linker(**options: Any) -> Callable[[Function], Function]:
    link = register_jitable(error_model="numpy", no_cfunc_wrapper=True, _nrt=False, **options)
    return cast(Callable[[Function], Function], link)


compiled = _compiler()

# For code that runs at every step. It may not allocate, and so pays for no reference counting.
kernel = _compiler(_nrt=False)

# It keeps the interpreter's lock, so threads can share its scratch.
exclusive_kernel = _compiler(nogil=False, _nrt=False)

# For a part of a kernel. Python cannot call its compiled form, which makes it far quicker to compile.
subroutine = _linker(pipeline_class=SubroutineCompiler)

# For a subroutine in an inner loop, where passing arrays would cost more than the work.
inlined = _linker(fastmath={"contract"}, forceinline=True)
