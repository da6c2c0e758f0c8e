"""How a numba kernel is declared.

Each has one explicit signature, so it is compiled (or loaded from the cache) on import and never during a request.
Input arrays are declared read-only, which admits writable ones too; they must be C-contiguous float64.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

VECTOR = numba.types.Array(numba.float64, 1, "C", readonly=True)
MATRIX = numba.types.Array(numba.float64, 2, "C", readonly=True)
OUT_VECTOR = numba.float64[::1]
OUT_MATRIX = numba.float64[:, ::1]
FLOAT = numba.float64
INT = numba.int64
BOOL = numba.boolean

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(*arguments: object, reorder: bool = False) -> Callable[[Function], Function]:
    """Compile a function that releases the GIL. `reorder` lets sums be vectorised; NaN keeps its meaning."""
    fastmath = {"reassoc", "contract"} if reorder else False
    compiler = numba.njit([arguments], cache=True, nogil=True, error_model="numpy", fastmath=fastmath)
    return cast("Callable[[Function], Function]", compiler)
