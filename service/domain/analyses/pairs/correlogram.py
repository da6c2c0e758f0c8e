"""Cross-correlations with gaps left in place, and how much they vary by chance."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.domain.numerics.autoregression import cross_products
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Standardized

Pair = tuple[Standardized, Standardized]
# Lags beyond those asked for show what chance gives. There are as many as this many products allow, within limits.
SPARE_PRODUCTS, FEWEST_SPARE = 2_000_000, 16
CLEAR_EXCESS = 1.65  # standard errors: the one-sided 5% point


class CrossCorrelogram(NamedTuple):
    """Arrays over the lags that some pair of values spans. Lag k pairs the first series with the second k earlier."""

    lags: NDArray[np.int64]
    pairs: Floats
    sums: Floats  # of the products
    squares: Floats  # of the same

    @property
    def divisor(self) -> Floats:
        """The pairs plus the lag, as in R: that is n when there are no gaps."""
        return self.pairs + np.abs(self.lags)

    @property
    def ccf(self) -> Floats:
        return (self.sums / self.divisor).clip(-1, 1)

    @property
    def robust_squares(self) -> Floats:
        """Each sum squared, over its variance as the products themselves show it."""
        return self.sums**2 / np.maximum(self.squares, 1e-300)

    def where(self, kept: NDArray[np.bool_]) -> "CrossCorrelogram":
        return CrossCorrelogram(self.lags[kept], self.pairs[kept], self.sums[kept], self.squares[kept])


def _both_ways(first: Floats, second: Floats, lags: int) -> Floats:
    return np.hstack((cross_products(second, first, lags)[:, :0:-1], cross_products(first, second, lags)))


def cross_correlogram(pair: Pair, most: int) -> CrossCorrelogram:
    lags, length = np.arange(-most, most + 1), len(pair[0].z)
    if all(side.observed is None for side in pair):
        pairs = float(length) - np.abs(lags)
    else:
        first, second = (np.ones(length) if side.observed is None else side.observed.astype(float) for side in pair)
        pairs = _both_ways(first, second, most)[0].round()
    sums, squares = _both_ways(pair[0].z, pair[1].z, most)
    return CrossCorrelogram(lags, pairs, sums, squares).where(pairs > 0)


def with_excess(pair: Pair, most: int) -> tuple[CrossCorrelogram, float]:
    """The cross-correlogram of two prewhitened series, and by what factor it varies more than white noise's would.

    A filter can leave a trace of a slow cycle in both. That shows just as much at distant lags, where a real lead
    does not. The factor is 1 unless those lags clearly vary too much.
    """
    length = len(pair[0].z)
    reach = min(most + max(SPARE_PRODUCTS // length, FEWEST_SPARE), 2 * length // 3)
    wide = cross_correlogram(pair, max(reach, most))
    near = np.abs(wide.lags) <= most
    distant = wide.robust_squares[~near]
    is_clear = len(distant) and distant.mean() > 1 + CLEAR_EXCESS * math.sqrt(2 / len(distant))
    return wide.where(near), float(distant.mean()) if is_clear else 1.0
