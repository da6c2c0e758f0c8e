"""Far starting points for a search.

The other maxima of a mixed model lie near almost cancelling pairs of roots, so these multiply a smaller model by a
factor on both sides.
"""

import math
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from service.domain.modelling.estimation.polynomials import SHAPE, coefficients_at, points_at
from service.domain.numerics.kernels import BOOL, MATRIX, VECTOR, Floats, kernel
from service.domain.processes.structure import ArmaShape, Structure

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
        smaller = self.smaller(structure)
        known = coefficients_at(point[None], smaller.shape)[0]
        return points_at(_products(known, smaller.shape, self.ar, self.ma, self.seasonal), structure.shape)


@kernel(VECTOR, SHAPE, MATRIX, MATRIX, BOOL)
def _products(known: Floats, shape: ArmaShape, ar: Floats, ma: Floats, seasonal: bool) -> Floats:
    """The coefficients of a model times each row of factors, on its plain or its seasonal polynomials."""
    products = np.zeros((len(ma), len(known) + ar.shape[1] + ma.shape[1]))
    source = target = 0
    for part in range(4):
        factors, sign = (ma, 1.0) if part % 2 else (ar, -1.0)
        degree = factors.shape[1] if (part >= 2) == seasonal else 0
        for row in range(len(products)):
            for lag in range(degree):
                products[row, target + lag] = sign * factors[row, lag]
            for j in range(shape[part]):
                products[row, target + j] += known[source + j]
                for lag in range(degree):
                    products[row, target + j + lag + 1] += known[source + j] * factors[row, lag]
        source, target = source + shape[part], target + shape[part] + degree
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


def _conjugate_pairs(count: int, sharpness: float) -> Floats:
    """Pairs of conjugate roots that put a dip or a peak in the spectrum at each of `count` frequencies."""
    cosines, radius = np.cos(np.pi * (np.arange(count) + 0.5) / count), 1 - 1 / (sharpness * count)
    return np.column_stack((-2 * radius * cosines, np.full(count, radius**2)))


def families(structure: Structure, n: int) -> tuple[Family, ...]:
    return _families(structure, next(effort for most, effort in EFFORTS.items() if n <= most))


@lru_cache(maxsize=256)
def _families(structure: Structure, effort: Effort) -> tuple[Family, ...]:
    found = []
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
    return tuple(family for family in found if family.keep > 0 and min(family.smaller(structure)) >= 0)


def corners(structure: Structure) -> Floats:
    return np.array(list(product((-1.0, 1.0), repeat=structure.size)))


def near_the_circle(structure: Structure) -> list[Floats]:
    """Where a difference too many would put the MA parameters, if there are any."""
    point = np.where(structure.is_autoregressive, 0.0, math.asin(0.95))
    return [point] if point.any() else []
