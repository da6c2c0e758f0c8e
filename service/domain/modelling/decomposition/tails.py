"""How large a deviation this series makes by itself.

A normal tail would call every busy minute of a real metric an event. So the yardstick is the series' own peaks: the
tail is a Student's t that passes through the size which a dozen or so of them reach, and is as heavy as they suggest.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import cython_special as special

from service.domain.modelling.decomposition.robust import quantile
from service.domain.numerics.kernels import VECTOR, Floats, kernel

# A tail's weight is 1 / its degrees of freedom. The constants are calibrated by benchmarks/events.py.
HEAVIEST = 0.25  # whatever lies beyond the tail of t(4) is an event, however many there are
CAUTION = 0.5  # standard errors added to the estimated weight
BODY = 0.4  # the share of deviations above the size that stands for the body of the distribution
PEAKS = 0.5  # times the root of the count: how many peaks are taken to be ordinary
FEWEST_PEAKS = 4
OBVIOUS = 0.01  # peaks this unlikely in the heaviest tail say nothing of the weight


class Tail(NamedTuple):
    """Student's t, and the standard deviation of the normal noise whose ordinary peaks are as high."""

    scale: float
    df: float
    spread: float

    def chance(self, size: float) -> float:
        """That one deviation is at least this far from zero."""
        return 2 * float(special.stdtr(self.df, -abs(size) / self.scale))

    def limit(self, chance: float) -> float:
        """The size that one deviation passes with this chance."""
        return self.scale * _t_size(self.df, chance)


def _t_size(df: float, chance: float) -> float:
    return -float(special.stdtrit(df, chance / 2))


def _normal_size(chance: float) -> float:
    return -float(special.ndtri(chance / 2))


@kernel(VECTOR)
def _peaks(deviations: Floats) -> Floats:
    """The greatest size in each run of one sign, so that a long burst counts once."""
    peaks, run = np.zeros(len(deviations)), 0
    for t in range(len(deviations)):
        if t > 0 and deviations[t] * deviations[t - 1] <= 0:
            run += 1
        peaks[run] = max(peaks[run], abs(deviations[t]))
    return peaks


def _weight(peaks: list[float], body: float, count: int) -> float:
    """From how far the peaks stand above the body: a quantile of t is about z exp(weight (z^2 + 1) / 4)."""
    inner, total, precision = _normal_size(BODY), 0.0, 0.0
    for rank in {max(len(peaks) // part, min(3, len(peaks))) for part in (1, 2, 4)}:
        outer = _normal_size((rank - 0.3) / count)
        if outer <= inner or not min(body, peaks[rank - 1]) > 0:
            return HEAVIEST
        lever = (outer**2 - inner**2) / 4
        variance = (1.5 / (rank * (outer**2 + 1) ** 2) + 1 / count) / lever**2
        total += math.log(peaks[rank - 1] / body * inner / outer) / lever / variance
        precision += 1 / variance
    return min(max(max(total / precision, -0.02) + CAUTION / math.sqrt(precision), 0.0), HEAVIEST)


def fit_tail(deviations: Floats, floor: float) -> Tail:
    """The tail of deviations about zero. Ordinary peaks are taken to reach `floor` at least."""
    count = len(deviations)
    rank = min(max(round(PEAKS * math.sqrt(count)), FEWEST_PEAKS), (count + 1) // 2)
    kept = min(2 * rank, count)
    peaks = np.sort(np.partition(_peaks(deviations), -kept)[-kept:])[::-1].tolist()

    def through(size: float, weight: float) -> Tail:
        size, chance = max(size, floor), (rank - 0.3) / (count + 0.4)
        # The scale is an estimate too, which makes the tail heavier as it does in Student's test.
        df = 1 / math.hypot(weight, SMALL / count)
        return Tail(size / _t_size(df, chance), df, size / _normal_size(chance))

    obvious = through(peaks[rank - 1], HEAVIEST).limit(OBVIOUS / count)
    ordinary = [peak for peak in peaks if peak <= obvious][:rank]
    return through(ordinary[-1], _weight(ordinary, quantile(np.abs(deviations), 1 - BODY), count))


SMALL = 3.0
