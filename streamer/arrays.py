"""Array types, and the decorators that compile loops over them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Records = NDArray[Any]
Record = Any  # one row of a structured array, whose fields compiled code reads as attributes

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(**options: Any) -> Callable[[Function], Function]:
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return cast(Callable[[Function], Function], compile_)


compiled = _compiler()

# For code that runs at every step. It may not allocate, and so pays for no reference counting.
kernel = _compiler(_nrt=False)

# For a small kernel in an inner loop, where passing arrays would cost more than the work.
inlined = _compiler(_nrt=False, fastmath={"contract"}, forceinline=True)
