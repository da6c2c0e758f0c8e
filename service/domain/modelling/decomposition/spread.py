"""Noise that grows with the level, as that of counts, traffic, sales and latencies does.

Its standard deviation is taken to be a straight line in the level, between a constant and a proportion. That is near
enough to the square root that counts follow, and errs on the wide side for the smallest of them. Such noise is skewed,
so a value is judged by the noise halfway between it and its level, much as it would be in roots or logarithms.
"""

import math
from typing import NamedTuple

import numpy as np

from service.domain.modelling.decomposition.excursions import longest_burst
from service.domain.modelling.decomposition.robust import block_means, quantile, running_median
from service.domain.numerics.kernels import FLOAT, VECTOR, Floats, kernel
from service.domain.series.series import extent

# The constants are judgements, checked by benchmarks/events.py.
GROUP = 0.25  # the line passes through the noise of this share of the lowest levels, and of the highest
FEWEST_IN_GROUP = 8
EVIDENCE = 3.0  # standard errors by which the logarithms of the two noises must differ
UNCLIPPED, ONE_SPIKE = 0.95, 2.5  # errors beyond this quantile of a group may be events, and a spike makes two steps
HIGHEST = 0.98  # a quantile of the levels; above it are rare peaks, such as a job's, which the line knows nothing of
QUIETEST = 0.1  # of the noise at the highest levels
BLOCKS_PER_BURST = 8


class NoiseLine(NamedTuple):
    """The noise as a multiple of its mean, by the level counted from 0. It stays between `least` and `most`."""

    intercept: float
    slope: float
    least: float
    most: float

    def at(self, levels: Floats) -> Floats:
        return np.minimum(np.maximum(self.intercept + self.slope * levels, self.least), self.most)

    def beyond(self, noisiness: Floats, levels: Floats) -> Floats:
        """The factors on the phases' `noisiness`. A phase that is noisy because it is busy is not counted twice."""
        spreads = self.at(levels)
        return np.maximum(spreads / noisiness, np.minimum(spreads, 1.0))

    def skew(self, levels: Floats, values: Floats) -> Floats:
        """How many times the noise at its level each value is judged by."""
        return self.at((levels + values) / 2) / self.at(levels)

    def reach(self, levels: Floats, margins: Floats) -> Floats:
        """The values that are `margins` from their levels, in either direction, once `skew` is allowed for."""
        noises = margins / self.at(levels)
        halfway = (self.intercept + self.slope * levels) / np.maximum(1 - self.slope * noises / 2, 1e-9)
        return levels + noises * np.clip(halfway, self.least, self.most)


@kernel(VECTOR, VECTOR, FLOAT, FLOAT)
def _level_and_noise(levels: Floats, errors: Floats, least: float, most: float) -> tuple[float, float]:
    """The mean of the levels from `least` to `most`, and the mean size of their errors."""
    sizes, count, level, noise = np.empty(len(levels)), 0, 0.0, 0.0
    for t in range(len(levels)):
        if least <= levels[t] <= most:
            sizes[count] = abs(errors[t])
            count, level = count + 1, level + levels[t]
    limit = quantile(sizes[:count], min(UNCLIPPED, 1 - ONE_SPIKE / count))
    for size in sizes[:count]:
        noise += min(size, limit)
    return level / count, noise / count


def noise_line(levels: Floats, errors: Floats, grain: float, least_ratio: float = 1.0) -> NoiseLine | None:
    """The line, if the errors at the highest levels are clearly larger than at the lowest, and by `least_ratio`."""
    if GROUP * len(levels) < FEWEST_IN_GROUP:
        return None
    least_ratio = max(math.exp(EVIDENCE * math.sqrt(2 / (GROUP * len(levels)))), least_ratio)
    _, lowest, highest = extent(levels)
    if highest <= least_ratio * lowest:
        return None
    low, quiet = _level_and_noise(levels, errors, -math.inf, quantile(levels, GROUP))
    high, loud = _level_and_noise(levels, errors, quantile(levels, 1 - GROUP), math.inf)
    least = max(grain, QUIETEST * loud)
    if high <= least_ratio * max(low, 0.0) or loud < least_ratio * max(quiet, least):
        return None
    quiet = max(quiet, least, loud * low / high)
    slope = (loud - quiet) / (high - low)
    intercept = quiet - slope * low
    line = NoiseLine(intercept, slope, least, max(intercept + slope * quantile(levels, HIGHEST), least))
    usual = float(line.at(levels).sum()) / len(levels)
    return NoiseLine(*(part / usual for part in line))


def slow_level(values: Floats) -> Floats:
    """A running median that no burst moves."""
    count, reach = len(values), longest_burst(len(values))
    width = max(reach // BLOCKS_PER_BURST, 1)
    medians = running_median(block_means(values, width), reach // width)
    return np.concatenate((medians[:1].repeat(count % width), medians.repeat(width)))
