"""Far starting points for a search.

The other maxima of a mixed model lie near almost cancelling pairs of roots, so these multiply a smaller model by a
factor on both sides.
"""

import math
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from service.domain.modelling.estimation.polynomials import coefficients_at, points_at
from service.domain.modelling.structure import Structure
from service.domain.numerics.kernels import Floats

LONG = 10_000
TINY = 50  # up to this length the corners of the space are starts too
CORNERS = 8


class Family(NamedTuple):
    """A row for each start of c in 1 + c[1] z + …, for the AR and for the MA side; and how many to descend from."""

    ar: Floats
    ma: Floats
    keep: int
    seasonal: bool = False

    def smaller(self, structure: Structure) -> Structure:
        """The structure whose maximum these factors make into points of `structure`. An order may be negative."""
        ar, ma = self.ar.shape[1], self.ma.shape[1]
        if self.seasonal:
            return structure._replace(P=structure.P - ar, Q=structure.Q - ma)
        return structure._replace(p=structure.p - ar, q=structure.q - ma)

    def points(self, structure: Structure, point: Floats) -> Floats:
        """From a point of the smaller structure."""
        smaller, count = self.smaller(structure), len(self.ma)
        known = smaller.split(coefficients_at(point[None], smaller)[0])
        coefficients = np.tile(structure.resized(known.joined, smaller), (count, 1))
        parts = structure.split(coefficients)
        if self.seasonal:
            parts.seasonal_ar[:] = -_times(-known.seasonal_ar, self.ar)
            parts.seasonal_ma[:] = _times(known.seasonal_ma, self.ma)
        else:
            parts.ar[:] = -_times(-known.ar, self.ar)
            parts.ma[:] = _times(known.ma, self.ma)
        return points_at(coefficients, structure.shape)


def _times(polynomial: Floats, factors: Floats) -> Floats:
    """One polynomial times each of several, all without their leading 1."""
    whole = np.append(1.0, polynomial)
    products = np.zeros((len(factors), len(polynomial) + factors.shape[1]))
    products[:, : len(polynomial)] = polynomial
    for lag in range(factors.shape[1]):
        products[:, lag : lag + len(whole)] += factors[:, lag, None] * whole
    return products


class Effort(NamedTuple):
    """How many starts have a real factor, a conjugate pair, or an MA factor alone; and the frequencies screened."""

    real: int
    conjugate: int
    one_sided: int
    frequencies: int


# By length. A short series has more maxima, and each is cheaper to reach. Set by benchmarks/likelihoods.py.
EFFORTS = {
    300: Effort(10, 8, 3, 16),
    5_000: Effort(5, 3, 1, 16),
    LONG: Effort(4, 1, 1, 8),
    math.inf: Effort(2, 1, 0, 8),
}
_SIZES = ((0.9, 0.97), (0.97, 0.9), (0.6, 0.6), (0.7, 0.97), (0.995, 0.97))
REAL_AR, REAL_MA = (np.array([[sign * pair[side]] for pair in _SIZES for sign in (-1, 1)]) for side in (0, 1))


@cache
def _conjugate_pairs(count: int, sharpness: float) -> Floats:
    """Pairs of conjugate roots that put a dip or a peak in the spectrum at each of `count` frequencies."""
    cosines, radius = np.cos(np.pi * (np.arange(count) + 0.5) / count), 1 - 1 / (sharpness * count)
    return np.column_stack((-2 * radius * cosines, np.full(count, radius**2)))


def families(structure: Structure, n: int) -> list[Family]:
    effort, found = next(effort for most, effort in EFFORTS.items() if n <= most), []
    if structure.q:
        broad, sharp = (_conjugate_pairs(effort.frequencies, sharpness) for sharpness in (1 / 2.4, 1 / 0.8))
        found += [
            Family(REAL_AR, REAL_MA, effort.real),
            Family(np.concatenate((broad, sharp)), np.concatenate((sharp, broad)), effort.conjugate),
            Family(REAL_AR[:2, :0], REAL_MA[:2], effort.one_sided if structure.p else 2),
            Family(sharp[:, :0], sharp, effort.one_sided - 1 if structure.p else effort.one_sided),
        ]
    if structure.Q:
        found += [
            Family(REAL_AR, REAL_MA, effort.real // 2, seasonal=True),
            Family(REAL_AR[:1, :0], REAL_MA[:1], 1, seasonal=True),
        ]
    return [family for family in found if family.keep > 0 and min(family.smaller(structure)) >= 0]


def corners(structure: Structure) -> Floats:
    return np.array(list(product((-1.0, 1.0), repeat=structure.size)))


def near_the_circle(structure: Structure) -> list[Floats]:
    """Where a difference too many would put the MA parameters, if there are any."""
    point = np.where(structure.is_autoregressive, 0.0, math.asin(0.95))
    return [point] if point.any() else []
