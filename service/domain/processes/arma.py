"""The algebra of ARMA polynomials: roots, autocovariances and the recursion itself."""

import numpy as np
from numpy.typing import NDArray

from service.domain.numerics.kernels import FLOAT, MATRIX, VECTOR, Floats, kernel


@kernel(VECTOR, VECTOR, FLOAT, MATRIX, MATRIX)
def recurse(ar: Floats, ma: Floats, constant: float, history: Floats, innovations: Floats) -> Floats:
    """X(t) = constant + ar[1] X(t-1) + … + e(t) + ma[1] e(t-1) + …, for each row.

    `history` holds the p values before the first; `innovations` starts q steps before it.
    """
    p, q = len(ar), len(ma)
    paths = np.empty((len(innovations), innovations.shape[1] - q))
    for row in range(len(paths)):
        x, e = paths[row], innovations[row]
        for t in range(len(x)):
            value = constant + e[t + q]
            for j in range(q):
                value += ma[j] * e[t + q - 1 - j]
            for j in range(p - 1, -1, -1):
                value += ar[j] * (x[t - 1 - j] if j < t else history[row, p + t - 1 - j])
            # A decaying response would otherwise crawl through the subnormal numbers, many times slower.
            x[t] = 0.0 if abs(value) < 2.3e-308 else value
    return paths


def impulse_response(ar: Floats, ma: Floats, d: int, lags: int) -> Floats:
    """The effect of e(t) = 1 on Y(t), …, Y(t + lags)."""
    impulse = np.zeros((1, len(ma) + lags + 1))
    impulse[0, len(ma)] = 1
    response: Floats = recurse(ar, ma, 0.0, np.zeros((1, len(ar))), impulse)[0]
    for _ in range(d):
        response = response.cumsum()
    return response


def roots(coefficients: Floats) -> NDArray[np.complex128]:
    """The roots of 1 + c[1] z + c[2] z^2 + …, nearest first."""
    inverse = np.roots(np.concatenate(([1.0], coefficients))).astype(np.complex128)
    found = 1 / inverse[np.abs(inverse) > 1e-300]
    return found[np.lexsort((-found.imag, np.abs(found)))]


def predictors(ar: Floats) -> list[Floats] | None:
    """The best linear predictors of an AR process from 1, 2, …, p past values; None unless it is stationary.

    Levinson's recursion run backwards. The last coefficient of each is a partial autocorrelation.
    """
    found, current, unexplained = [], ar, 1.0
    while len(current):
        reflection = float(current[-1])
        if not abs(reflection) < 1:
            return None
        found.append(current)
        shrink = (1 - reflection) * (1 + reflection)
        unexplained *= shrink
        with np.errstate(over="ignore", invalid="ignore"):
            current = (current[:-1] + reflection * current[-2::-1]) / shrink
    # Rounding can leave a root of the unit circle just outside it.
    if unexplained < 1e-13 and abs(roots(-ar)[0]) < 1 + 1e-6:
        return None
    return found[::-1]


def is_stationary(ar: Floats) -> bool:
    return predictors(ar) is not None


def prediction_variances(steps: list[Floats]) -> Floats:
    """The error variance of predicting an AR process from 0, 1, …, p past values, for unit innovations."""
    shrink = np.array([(1 - step[-1]) * (1 + step[-1]) for step in steps] + [1.0])
    return np.asarray(1 / shrink[::-1].cumprod()[::-1])


def autocovariances(ar: Floats, ma: Floats, lags: int) -> Floats:
    """At lags 0..lags, for a stationary model with unit innovations: those of the AR part, passed through the MA."""
    steps = predictors(ar)
    if steps is None:
        raise ValueError("only a stationary model has autocovariances")
    p, q = len(ar), len(ma)
    head = np.full(p + 1, prediction_variances(steps)[0])
    for k, step in enumerate(steps, 1):
        head[k] = step @ head[k - 1 :: -1]
    tail = recurse(ar, np.empty(0), 0.0, head[None, 1:], np.zeros((1, lags + q)))[0]
    pure = np.concatenate((head, tail))[: lags + q + 1]
    weights = np.concatenate(([1.0], ma))
    return np.convolve(np.concatenate((pure[q:0:-1], pure)), np.convolve(weights, weights[::-1]), "valid")


def spectral_density(ar: Floats, ma: Floats, frequency: Floats) -> Floats:
    """For unit innovations, at frequencies in cycles a step. White noise has density 1."""
    z = np.exp(-2j * np.pi * frequency)
    gain = np.polyval(np.append(ma[::-1], 1), z) / np.polyval(np.append(-ar[::-1], 1), z)
    return np.asarray(np.abs(gain) ** 2)
