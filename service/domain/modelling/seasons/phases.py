"""Means over a cycle, and at each of its phases."""

import math

import numpy as np
from numpy.typing import NDArray

from service.domain.numerics.kernels import Floats


def phases(count: int, period: float) -> NDArray[np.int64]:
    """Where in its cycle each position falls: the step, or for a fractional period one of at least 32 parts."""
    if period == round(period):
        return np.arange(count) % round(period)
    parts = max(round(period), min(32, count // 4))
    return (np.arange(count) * (parts / period)).astype(np.int64) % parts


def phase_means(values: Floats, phase: NDArray[np.int64]) -> Floats:
    """At each position, the mean of the values at its phase."""
    return (np.bincount(phase, values) / np.maximum(np.bincount(phase), 1))[phase]


def half_cycle(period: float) -> int:
    """How many positions at each end lack a whole cycle around them."""
    return math.ceil((period - 1) / 2)


def cycle_means(values: Floats, period: float) -> Floats:
    """The mean over the cycle around each position, or near an end over the nearest whole one. There must be one."""
    count, margin, sums = len(values), half_cycle(period), np.concatenate(([0.0], values.cumsum()))
    # The values at the two ends of a window count in part.
    unused = (2 * margin + 1 - period) / 2
    windows = sums[2 * margin + 1 :] - sums[: count - 2 * margin]
    totals = np.empty(count)
    totals[margin : count - margin] = windows - unused * (values[2 * margin :] + values[: count - 2 * margin])
    whole = math.ceil(period)
    totals[:margin] = sums[whole] - (whole - period) * values[whole - 1]
    totals[count - margin :] = sums[-1] - sums[-1 - whole] - (whole - period) * values[-whole]
    return totals / period
