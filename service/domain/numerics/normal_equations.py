"""Small regressions from their cross-products, where NumPy's solver would cost more than the sums."""

import numpy as np
from numpy.typing import NDArray

from service.domain.numerics.autoregression import cholesky
from service.domain.numerics.kernels import FLOAT, MATRIX, VECTOR, Floats, kernel


@kernel(MATRIX, FLOAT)
def solve(gram: Floats, vanished: float) -> tuple[Floats, NDArray[np.intp]]:
    """The coefficients of the last column on the others, and which of those were used.

    One whose sum of squares is at most `vanished`, or that is a combination of earlier ones, gets 0.
    """
    last, present = len(gram) - 1, gram.copy()
    for j in range(last):
        if gram[j, j] <= vanished:
            present[j, j] = 0.0
    factor, coefficients = cholesky(present), np.zeros(last)
    used, unused = np.empty(last, np.intp), last
    for j in range(last - 1, -1, -1):
        if factor[j, j]:
            rest = factor[last, j]
            for i in range(j + 1, last):
                rest -= factor[i, j] * coefficients[i]
            coefficients[j] = rest / factor[j, j]
            unused -= 1
            used[unused] = j
    return coefficients, used[unused:]


@kernel(VECTOR, VECTOR, reorder=True)
def slope(values: Floats, times: Floats) -> float:
    """Of the least-squares line through the values that are not NaN; 0 if there is only one."""
    count, middle, shared, squares = 0, 0.0, 0.0, 0.0
    for t in range(len(values)):
        if values[t] == values[t]:
            count, middle = count + 1, middle + times[t]
    middle /= count
    for t in range(len(values)):
        if values[t] == values[t]:
            shared += (times[t] - middle) * values[t]
            squares += (times[t] - middle) ** 2
    return shared / squares if squares else 0.0
