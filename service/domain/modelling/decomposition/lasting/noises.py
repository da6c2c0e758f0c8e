"""The noises that a lasting change must beat: from white noise to a twice-integrated walk.

The cosine transform makes each of them nearly uncorrelated, and a random walk in white noise exactly so. A regression
with any of them as its errors is then a weighted one, and all are weighed in a single product of matrices.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from service.domain.numerics.kernels import Floats
from service.domain.results import read_only

# Two autoregressive roots and a moving-average one: (1 - a B)(1 - b B) x = (1 - c B) e.
ROOTS = np.array(
    [(a, 0, 0) for a in (0, -0.7, -0.35, 0.2, 0.35, 0.5, 0.62, 0.74, 0.84, 0.93, 1)]
    + [(a, 0, c) for a in (0.85, 1) for c in (-0.7, -0.3, 0.25, 0.45, 0.6, 0.72)]
    + [(0.96, 0, 0.85), (1, 0, 0.82), (1, 0, 0.9), (0, 0, -0.6), (0.5, 0, -0.6)]
    + [(a, b, c) for a, b in ((0.6, 0.6), (0.8, 0.8), (1, 0.5), (1, 0.8)) for c in (-0.5, 0)]
    + [(1, 0.85, c) for c in (0.4, 0.65)]
    + [(1, 1, c) for c in (-0.8, -0.35, 0, 0.35, 0.6, 0.8)]
)
# A trend whose slope wanders, as the variances of white noise, of the level's steps and of the slope's steps.
TRENDS = np.array(
    [(1, 0, slope) for slope in (1, 0.1, 1e-2, 1e-3, 1e-4, 1e-5)]
    + [(white, 1, slope) for white in (0, 0.25, 0.7, 2) for slope in (3e-2, 4e-3, 5e-4)]
)


@lru_cache(maxsize=64)
def _pairs(count: int) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """The two rows of each pair, taken once; and for each entry of the whole symmetric matrix, its pair."""
    first, second = np.triu_indices(count)
    places = np.empty((count, count), np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return first, second, places.reshape(-1)


class Noises(NamedTuple):
    """A column for each noise. Its precision matrix is diag(weights) - bend bend', scaled alike for all.

    Cosines are flat at both ends, so they lack one motion of a twice-integrated noise: the parabola by which its
    slope changes from end to end. `bends` restores that, and is 0 for the other noises.
    """

    weights: Floats
    bends: Floats
    charges: Floats  # the logarithm of the determinant, and Akaike's charge for the parameters

    def products(self, cosines: Floats) -> Floats:
        """The cross-products of these rows: a row for each pair of them, and a column for each noise."""
        (first, second, places), along = _pairs(len(cosines)), cosines @ self.bends
        return np.asarray(((cosines[first] * cosines[second]) @ self.weights - along[first] * along[second])[places])

    def whitened(self, cosines: Floats, noise: int) -> Floats:
        """Rows whose plain cross-products are those under one noise."""
        root = np.sqrt(self.weights[:, noise])
        bend, rows = self.bends[:, noise] / root, cosines * root
        return np.asarray(rows - np.outer(rows @ bend, bend) / (1 + np.sqrt(1 - bend @ bend)))


@lru_cache(maxsize=32)
def noises(count: int) -> Noises:
    """For the cosine coefficients of `count` values, but for the first, which is their mean."""
    difference = 2 - 2 * np.cos(np.pi * np.arange(1, count) / count)
    a, b, c = ((1 - root[:, None]) ** 2 + root[:, None] * difference for root in ROOTS.T)
    spectra = np.vstack((c / (a * b), TRENDS @ difference ** -np.arange(3.0)[:, None]))
    scales = np.exp(np.log(spectra).mean(axis=1))
    weights = scales / spectra.T
    # The long-run variance of the second differences is the variance of the parabola (Sherman and Morrison).
    curving = np.append((ROOTS[:, 0] * ROOTS[:, 1] == 1) * (1 - ROOTS[:, 2]) ** 2, TRENDS[:, 2]) / scales
    parabola = fft.dct((np.arange(count) - (count - 1) / 2) ** 2 / (2 * np.sqrt(count)), norm="ortho")[1:]
    widening = 1 + curving * (parabola**2 @ weights)
    parameters = np.append(((ROOTS != 0) & (ROOTS != 1)).sum(axis=1), np.ones(len(TRENDS)))
    return Noises(
        weights=read_only(np.ascontiguousarray(weights)),
        bends=read_only(weights * parabola[:, None] * np.sqrt(curving / widening)),
        charges=read_only(np.log(widening) + 2 * parameters),
    )
