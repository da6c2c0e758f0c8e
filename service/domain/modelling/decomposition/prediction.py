"""What each value was expected to be, from the ordinary values before it."""

import math

import numpy as np

from service.domain.modelling.decomposition.robust import quantile
from service.domain.modelling.decomposition.tails import BODY
from service.domain.numerics.autoregression import cholesky, lagged_gram
from service.domain.numerics.kernels import FLOAT, INT, MATRIX, VECTOR, Floats, kernel
from service.domain.numerics.normal_equations import slope, solve

MOST_LAGS, VALUES_PER_LAG = 12, 10
SAMPLE = 20_000  # the latest values are enough for the coefficients
RIDGE = 1e-10


@kernel(MATRIX, INT, FLOAT)
def _by_bic(gram: Floats, rows: int, mean: float) -> Floats:
    """The regression on as many first columns as BIC chooses, which are a constant and the lags of `mean` taken out."""
    last, reaches = len(gram) - 1, cholesky(gram)[-1]
    left, least, size = gram[last, last], math.inf, 1
    for lags in range(last):
        left -= reaches[lags] ** 2
        bic = rows * math.log(max(left, RIDGE * gram[last, last] + 1e-300)) + lags * math.log(rows)
        if bic < least:
            least, size = bic, lags + 1
    own = gram.copy()
    for j in range(last):
        own[j, j] = own[j, j] * (1 + RIDGE) if j < size else 0.0
    coefficients = solve(own, 0.0)[0][:size]
    coefficients[0] += mean * (1 - coefficients[1:].sum())
    return coefficients


def _autoregression(known: Floats) -> Floats:
    """An intercept and then the coefficients of the lags."""
    lags, mean = min(len(known) // VALUES_PER_LAG, MOST_LAGS), float(known.sum()) / len(known)
    rows = len(known) - lags
    return _by_bic(lagged_gram(known - mean, lags, np.ones((1, rows))), rows, mean)


@kernel(VECTOR, VECTOR)
def _predict(values: Floats, coefficients: Floats) -> tuple[Floats, Floats]:
    """Each value's prediction from those before it, and its error in multiples of the one-step error.

    A NaN is replaced by its prediction, so the error grows through a gap as a forecast's does.
    """
    count, lags = len(values), len(coefficients) - 1
    low, high = math.inf, -math.inf
    first = math.nan
    for t in range(count - 1, -1, -1):
        if values[t] == values[t]:
            low, high, first = min(low, values[t]), max(high, values[t]), values[t]
    past, shocks = np.full(count + lags, first), np.zeros(count + lags)
    expected, errors = np.empty(count), np.empty(count)
    ahead, variance = 0, 0.0
    for t in range(count):
        guess, shock = coefficients[0], 0.0 if ahead else 1.0
        for lag in range(1, lags + 1):
            guess += coefficients[lag] * past[lags + t - lag]
            if lag <= ahead:
                shock += coefficients[lag] * shocks[lags + t - lag]
        # An estimated root can lie just beyond 1, and must not run away through a long gap.
        expected[t] = min(max(guess, 2 * low - high), 2 * high - low)
        shocks[lags + t] = min(max(shock, -1e3), 1e3)
        variance += shocks[lags + t] ** 2
        errors[t] = math.sqrt(variance)
        if values[t] == values[t]:
            past[lags + t], ahead, variance = values[t], 0, 0.0
        else:
            past[lags + t], ahead = expected[t], ahead + 1
    return expected, errors


def expectations(values: Floats, times: Floats, grain: float) -> tuple[Floats, Floats]:
    """What to expect at each position, and the error in multiples of the one-step error. NaN is passed over."""
    is_known = values == values
    known = values[is_known]
    middle = quantile(known, 0.5)
    if quantile(np.abs(known - middle), 1 - BODY) < grain / 2:
        # What is expected of a series that is mostly still is that it stays so.
        return np.full(len(values), middle), np.ones(len(values))
    line = slope(values, times) * times  # it takes up what a robust slope missed, or invented
    values = values - line
    coefficients = _autoregression(values[is_known][-SAMPLE:])
    expected, errors = _predict(values, coefficients)
    # The first values have no past, but an autoregression holds backwards too.
    first = int(is_known.argmax()) + len(coefficients) - 1
    backwards = _predict(values[: first + 4 * MOST_LAGS][::-1].copy(), coefficients)
    expected[:first], errors[:first] = (part[::-1][:first] for part in backwards)
    return expected + line, errors
