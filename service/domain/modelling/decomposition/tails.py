"""How large a deviation a series makes by itself.

A normal tail would call every busy minute of a real metric an event. So the yardstick is the series' own peaks: the
tail is a Student's t that passes through the size which several of them reach, and is as heavy as they suggest.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import cython_special as special

from service.domain.modelling.decomposition.robust import quantile
from service.domain.numerics.kernels import INT, VECTOR, Floats, kernel

# A tail's weight is 1 / its degrees of freedom. The constants are calibrated by benchmarks/events.py.
HEAVIEST = 0.25  # what lies beyond the tail of t(4) is an event, however heavy the rest looks
CAUTION = 1.0  # standard errors added to the estimated weight
BODY = 0.4  # the share of deviations above the size that stands for the body of the distribution
VALUES_PER_DEGREE = 3.0  # a scale that is read from one peak is worth this much less than a standard deviation
STRETCHES = 60  # each has one peak, so that an incident with many counts once
FEWEST_PEAKS, MOST_PEAKS = 4, 8
MOST_APART = 12  # more than this many alike are how the series behaves
APART = (2.5, 8.0)  # how wide a space sets peaks apart: above a light tail, and above a heavy one
FEW_GRAINS = 2.5  # counts that stay below this are rounded noise, however seldom they are not 0
CLUSTER = 1.5  # the most values that one peak may stand for


class Tail(NamedTuple):
    """Student's t for the `active` share of the deviations; the rest are 0.

    `spread` is the standard deviation of the normal noise whose ordinary peaks are as high.
    """

    scale: float
    df: float
    spread: float
    active: float = 1.0

    def chance(self, size: float) -> float:
        """That one deviation is at least this far from zero."""
        return 2 * self.active * float(special.stdtr(self.df, -abs(size) / self.scale))

    def limit(self, chance: float) -> float:
        """The size that one deviation passes with this chance."""
        return self.scale * _t_size(self.df, min(chance / self.active, 0.5))


def _t_size(df: float, chance: float) -> float:
    return -float(special.stdtrit(df, chance / 2))


def _normal_size(chance: float) -> float:
    return -float(special.ndtri(chance / 2))


BODY_SIZE = _normal_size(BODY)


@kernel(VECTOR, INT)
def _peaks(deviations: Floats, stretch: int) -> Floats:
    """The greatest size in each stretch. A run of one sign counts only where it is highest."""
    # The signs are random, so the place of each run's top is kept without a branch.
    tops, run, top, highest, last = np.empty(len(deviations), np.intp), -1, 0, 0.0, 0.0
    for t, value in enumerate(deviations):
        is_new = value * last <= 0
        highest = -1.0 if is_new else highest
        top = t if abs(value) > highest else top
        highest, last = max(highest, abs(value)), value
        run += is_new
        tops[max(run, 0)] = top
    peaks = np.zeros(len(deviations) // stretch + 1)
    for top in tops[: run + 1]:
        peaks[top // stretch] = max(peaks[top // stretch], abs(deviations[top]))
    return peaks


def _apart(peaks: list[float], most: int, floor: float, space: float) -> int:
    """How many of the largest peaks stand apart from the rest, and so must not set their own yardstick.

    In a power-law tail, k times the logarithm of the ratio of the k-th peak to the next has one distribution for all k.
    """
    for rank in range(most, 0, -1):
        if peaks[rank - 1] > max(peaks[rank], floor) * math.exp(space / rank):
            return rank
    return 0


def _weight(peaks: list[float], body: float, count: int) -> float:
    """From how far the peaks stand above the body: a quantile of t is about z exp(weight (z^2 + 1) / 4)."""
    inner, total, precision = BODY_SIZE, 0.0, 0.0
    for rank in {max(len(peaks) // part, min(3, len(peaks))) for part in (1, 2, 4)}:
        outer = _normal_size((rank - 0.3) / count)
        if outer <= inner or not min(body, peaks[rank - 1]) > 0:
            return HEAVIEST
        lever = (outer**2 - inner**2) / 4
        variance = (1.5 / (rank * (outer**2 + 1) ** 2) + 1 / count) / lever**2
        total += math.log(peaks[rank - 1] / body * inner / outer) / lever / variance
        precision += 1 / variance
    return max(total / precision, 0.0) + CAUTION / math.sqrt(precision)


def fit_tail(deviations: Floats, grain: float, floor: float = 0.0, heaviest: float = HEAVIEST) -> Tail:
    """The tail of deviations about zero that are rounded to `grain`. Ordinary peaks are taken to reach `floor`."""
    count, floor, sizes = len(deviations), max(floor, grain), np.abs(deviations)
    peaks = sorted(_peaks(deviations, max(count // STRETCHES, 1)).tolist(), reverse=True)
    body, active = quantile(sizes, 1 - BODY), 1.0
    if body < grain / 2 and count > FEWEST_PEAKS and peaks[FEWEST_PEAKS - 1] > FEW_GRAINS * grain:
        # Of a series that is mostly still, only the times when it moves say how far it may.
        sizes = sizes[sizes > grain / 2]
        body, active, count = 0.0, len(sizes) / count, len(sizes)
    rank = min(max(round(math.sqrt(count) / 2), FEWEST_PEAKS), MOST_PEAKS, (count + 1) // 2)
    moving = sum(peak > grain / 2 for peak in peaks) if active < 1 else len(peaks)
    rank = min(rank, moving)
    most = min(MOST_APART, count // 8, moving - rank)
    for space in APART:
        apart = _apart(peaks, most, floor, space)
        ordinary = peaks[apart : apart + rank]
        weight = _weight(ordinary, body, count)
        if weight < HEAVIEST:
            break
    above = min(max(int(np.count_nonzero(sizes >= ordinary[-1])) - apart, rank), CLUSTER * rank, 0.6 * count)
    chance = (above - 0.3) / (count + 0.4)  # the median of that order statistic (Benard's approximation)
    size = max(ordinary[-1] + grain / 2, floor, body)
    df = 1 / math.hypot(min(weight, heaviest), VALUES_PER_DEGREE / count)
    return Tail(scale=size / _t_size(df, chance), df=df, spread=size / _normal_size(chance), active=active)
