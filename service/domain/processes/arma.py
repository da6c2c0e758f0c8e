"""The algebra of ARMA polynomials: roots, autocovariances and the recursion itself."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from service.domain.deadline import checkpoint
from service.domain.numerics import levinson
from service.domain.numerics.kernels import FLOAT, INT, MATRIX, OUT_MATRIX, VECTOR, Floats, kernel

PRODUCTS_A_CHECKPOINT = 30_000_000  # a few hundredths of a second
SMALLEST_NORMAL = 2.3e-308
# Rounding can leave a root of the unit circle just outside it. A root this near counts as on the circle, if the
# innovations are also this small a share of the variance.
NEAR_CIRCLE, LEAST_UNEXPLAINED = 1e-6, 1e-13
QUICK_ROOTS = 50  # this many take about 2 ms


def multiplied_ma(ma: ArrayLike, seasonal_ma: ArrayLike, period: int) -> Floats:
    """c[1..] of 1 + c[1] z + … = (1 + ma[1] z + …)(1 + seasonal_ma[1] z^period + …)."""
    if not np.size(seasonal_ma):
        return np.array(ma, np.float64)
    plain = np.append(1.0, ma)
    product = np.zeros(len(plain) + np.size(seasonal_ma) * period)
    for power, weight in enumerate(np.append(1.0, seasonal_ma)):
        product[power * period : power * period + len(plain)] += weight * plain
    return product[1:]


def multiplied_ar(ar: ArrayLike, seasonal_ar: ArrayLike, period: int) -> Floats:
    """c[1..] of 1 - c[1] z - … = (1 - ar[1] z - …)(1 - seasonal_ar[1] z^period - …)."""
    return 0.0 - multiplied_ma(np.negative(ar), np.negative(seasonal_ar), period)


def integrate(values: Floats, lag: int) -> None:
    """Undo a difference at `lag`, in place along the last axis, from zeros before the first value."""
    for phase in range(min(lag, values.shape[-1] - lag)):
        same_phase = values[..., phase::lag]
        np.cumsum(same_phase, axis=-1, out=same_phase)


@kernel(VECTOR, VECTOR, FLOAT, MATRIX, MATRIX, OUT_MATRIX, INT, INT)
def _extend(
    ar: Floats, ma: Floats, constant: float, history: Floats, innovations: Floats, paths: Floats, first: int, stop: int
) -> None:
    p, q = len(ar), len(ma)
    for row in range(len(paths)):
        x, e = paths[row], innovations[row]
        # Each value waits for the last, so that is kept at hand and not read back.
        last = x[first - 1] if first else history[row, p - 1] if p else 0.0
        for t in range(first, stop):
            value = constant + e[t + q]
            for j in range(q):
                value += ma[j] * e[t + q - 1 - j]
            for j in range(p - 1, 0, -1):
                value += ar[j] * (x[t - 1 - j] if j < t else history[row, p + t - 1 - j])
            last = value + ar[0] * last if p else value
            # A decaying response would otherwise crawl through the subnormal numbers, many times slower.
            if abs(last) < SMALLEST_NORMAL:
                last = 0.0
            x[t] = last


def recurse(ar: Floats, ma: Floats, constant: float, history: Floats, innovations: Floats) -> Floats:
    """X(t) = constant + ar[1] X(t-1) + … + e(t) + ma[1] e(t-1) + …, for each row.

    `history` holds the p values before the first; `innovations` starts q steps before it.
    """
    count, n = len(innovations), innovations.shape[1] - len(ma)
    paths = np.empty((count, n))
    block = PRODUCTS_A_CHECKPOINT // (count * (len(ar) + len(ma)) + 1) + 1
    for first in range(0, n, block):
        checkpoint()
        _extend(ar, ma, constant, history, innovations, paths, first, min(first + block, n))
    return paths


def impulse_response(ar: Floats, ma: Floats, d: int, lags: int) -> Floats:
    """The effect of e(t) = 1 on Y(t), …, Y(t + lags)."""
    impulse = np.zeros((1, len(ma) + lags + 1))
    impulse[0, len(ma)] = 1
    response: Floats = recurse(ar, ma, 0.0, np.zeros((1, len(ar))), impulse)[0]
    for _ in range(d):
        integrate(response, 1)
    return response


def roots(coefficients: ArrayLike, seasonal: ArrayLike = (), period: int = 1) -> NDArray[np.complex128]:
    """The roots of (1 + c[1] z + c[2] z^2 + …)(1 + seasonal[1] z^period + …), nearest first."""
    found = _roots(coefficients)
    if np.size(seasonal):
        turns = np.exp(2j * np.pi * np.arange(period) / period)
        found = np.append(found, np.outer(_roots(seasonal) ** (1 / period), turns))
    return found[np.lexsort((-found.imag, np.abs(found)))]


def _roots(coefficients: ArrayLike) -> NDArray[np.complex128]:
    """The inverses of the companion matrix's eigenvalues, as `np.roots` finds them."""
    row = np.trim_zeros(np.array(coefficients, dtype=np.float64), "b")
    order = len(row)
    # NumPy releases the GIL only for more than 500 eigenvalues, so a slow matrix goes with some of zeros.
    matrices = np.zeros((1 + 500 // order if order > QUICK_ROOTS else 1, order, order))
    matrices[0] = np.eye(order, k=-1)
    matrices[0, :1] = -row
    inverse: NDArray[np.complex128] = np.linalg.eigvals(matrices)[0].astype(np.complex128)
    return 1 / inverse[np.abs(inverse) > 1e-300]


def is_stationary(coefficients: ArrayLike) -> bool:
    """Whether every root of 1 - c[1] z - … is outside the unit circle."""
    ar = np.array(coefficients, dtype=np.float64)
    if not len(ar):
        return True
    partials = levinson.predictors(ar).diagonal()
    if not (np.abs(partials) < 1).all():
        return False
    unexplained = np.prod((1 - partials) * (1 + partials))
    return bool(unexplained >= LEAST_UNEXPLAINED or abs(roots(-ar)[0]) >= 1 + NEAR_CIRCLE)


def prediction_variances(partials: Floats) -> Floats:
    """The error variance of predicting an AR process from 0, 1, …, p past values, for unit innovations."""
    shrink = np.append((1 - partials) * (1 + partials), 1.0)
    return np.asarray(1 / shrink[::-1].cumprod()[::-1])


def autocovariances(ar: Floats, ma: Floats, lags: int) -> Floats:
    """At lags 0..lags, for a stationary model with unit innovations: those of the AR part, passed through the MA."""
    p, q = len(ar), len(ma)
    predictors = levinson.predictors(ar)
    head = np.full(p + 1, prediction_variances(predictors.diagonal())[0])
    for k in range(1, p + 1):
        head[k] = predictors[k - 1, :k] @ head[k - 1 :: -1]
    tail = recurse(ar, np.empty(0), 0.0, head[None, 1:], np.zeros((1, lags + q)))[0]
    pure = np.concatenate((head, tail))[: lags + q + 1]
    weights = np.concatenate(([1.0], ma))
    return np.convolve(np.concatenate((pure[q:0:-1], pure)), np.convolve(weights, weights[::-1]), "valid")


def spectral_density(ar: Floats, ma: Floats, frequency: Floats) -> Floats:
    """For unit innovations, at frequencies in cycles a step. White noise has density 1."""
    z = np.exp(-2j * np.pi * frequency)
    gain = np.polyval(np.append(ma[::-1], 1), z) / np.polyval(np.append(-ar[::-1], 1), z)
    return np.asarray(np.abs(gain) ** 2)
