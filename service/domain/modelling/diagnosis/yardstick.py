"""A quick score for any series, to tell whether taking a pattern out of it explains more than its own past does."""

import math

import numpy as np

from service.domain.numerics.autoregression import lagged_gram, projections
from service.domain.numerics.kernels import Floats

MOST_LAGS = 10
FLOOR = 1e-11  # the share of the variance below which cross-products are rounding


def autoregression_bic(values: Floats, sloped: bool = True) -> float:
    """The least BIC of a regression on a constant, time and some lags. Gaps are closed; the variance is about 1."""
    gaps = np.isnan(values)
    values = values[~gaps] if gaps.any() else values
    lags = min(MOST_LAGS, len(values) // 12 + 1)
    rows = len(values) - lags
    others = np.ones((1 + sloped, rows))
    if sloped:
        others[1] = np.linspace(-1, 1, rows)
    gram = lagged_gram(values, lags, others)
    left = np.maximum(gram[-1, -1] - np.cumsum(projections(gram) ** 2)[sloped:], FLOOR * rows)
    return float((rows * np.log(left / rows) + math.log(rows) * np.arange(lags + 1)).min())
