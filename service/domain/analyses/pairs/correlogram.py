"""Cross-correlations with gaps left in place."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.domain.numerics.autoregression import cross_products
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Standardized

Pair = tuple[Standardized, Standardized]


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
    spanned = pairs > 0
    return CrossCorrelogram(lags[spanned], pairs[spanned], sums[spanned], squares[spanned])
