"""The Newey-West long-run covariance."""

import numpy as np

from service.domain.numerics.kernels import INT, VECTOR, Floats, kernel


@kernel(VECTOR, INT)
def bartlett_sum(scores: Floats, lags: int) -> float:
    """The sum over s and t of scores[s] scores[t] (1 - |s - t| / (lags + 1)), for |s - t| up to `lags`.

    That is the mean square of the moving sums of lags + 1 values, so the cost does not grow with the lags.
    """
    window = total = 0.0
    for t in range(len(scores) + lags):
        window += (scores[t] if t < len(scores) else 0.0) - (scores[t - lags - 1] if t > lags else 0.0)
        total += window * window
    return total / (lags + 1)


def newey_west_lags(n: int) -> int:
    """Newey and West's rule of thumb (1994)."""
    return int(np.floor(4 * (n / 100) ** (2 / 9)))
