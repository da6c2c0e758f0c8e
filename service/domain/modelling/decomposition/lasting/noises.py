"""The noises that a lasting change must beat: from white noise to a twice-integrated walk.

The cosine transform makes each of them nearly uncorrelated, and a random walk in white noise exactly so. A regression
with any of them as its errors is then a weighted one, and all are weighed in a single product of matrices.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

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
# A trend with a wandering slope, seen through white noise, has a pair of moving-average roots.
SMOOTH_TRENDS = np.array([1, 0.1, 1e-2, 1e-3, 1e-4, 1e-5])  # the variance of the slope's steps over the noise's


class Noises(NamedTuple):
    """A column of weights for each noise, with a geometric mean of 1, and Akaike's charge for its parameters."""

    weights: Floats
    charges: Floats


@lru_cache(maxsize=64)
def noises(count: int) -> Noises:
    """For the cosine coefficients of `count` values, but for the first, which is their mean."""
    difference = 2 - 2 * np.cos(np.pi * np.arange(1, count) / count)
    a, b, c = ((1 - root[:, None]) ** 2 + root[:, None] * difference for root in ROOTS.T)
    weights = np.vstack((a * b / c, 1 / (1 + SMOOTH_TRENDS[:, None] / difference**2)))
    weights /= np.exp(np.log(weights).mean(axis=1, keepdims=True))
    parameters = np.append(((ROOTS != 0) & (ROOTS != 1)).sum(axis=1), np.ones(len(SMOOTH_TRENDS)))
    return Noises(read_only(weights.T.copy()), read_only(2 * parameters))
