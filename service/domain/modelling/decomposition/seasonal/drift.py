"""A pattern that changes from cycle to cycle, as those of business series do."""

import math

import numpy as np

from service.domain.modelling.decomposition.robust import clamped, quantile
from service.domain.numerics.kernels import Floats

FEWEST_CYCLES = 6
LEAST_LIKENESS, LEAST_EVIDENCE = 0.25, 2.5  # the correlation of one cycle's remainder with the next, and its z


def drifts(rest: Floats, period: int) -> bool:
    """Whether what a fixed pattern and the level leave is alike from one cycle to the next. NaN marks a gap."""
    if len(rest) < FEWEST_CYCLES * period:
        return False
    # Differences, so that a slow wander does not count.
    steps = np.nan_to_num(rest[1:] - rest[:-1])
    steps = clamped(steps, quantile(np.abs(steps), 0.95))
    likeness = float(steps[period:] @ steps[:-period]) / (float(steps @ steps) + 1e-300)
    return likeness > max(LEAST_LIKENESS, LEAST_EVIDENCE / math.sqrt(len(steps)))


def _middle(*rows: Floats) -> Floats:
    """The mean of all but the greatest and the least, so that an event has no echo."""
    stacked = np.array(rows)
    return np.asarray((stacked.sum(axis=0) - stacked.max(axis=0) - stacked.min(axis=0)) / (len(rows) - 2))


def drift(rest: Floats, period: int) -> tuple[Floats, Floats]:
    """What the neighbouring cycles add to the pattern at each position, and how many times the usual it misses by."""
    count, known = len(rest), np.nan_to_num(rest)

    def shifted(cycles: int) -> Floats:
        return np.roll(known, cycles * period)

    around = _middle(shifted(2), shifted(1), shifted(-1), shifted(-2))
    before, after = (_middle(shifted(side), shifted(2 * side), shifted(3 * side)) for side in (1, -1))
    inner, edge = slice(3 * period, count - 2 * period), 2 * period
    usual, one_sided = (quantile(np.abs(known - guess)[inner], 0.8) for guess in (around, before))
    around[:edge], around[-edge:] = after[:edge], before[-edge:]
    noisiness = np.ones(count)
    if one_sided > usual > 0:
        noisiness[:edge] = noisiness[-edge:] = one_sided / usual
    return around, noisiness
