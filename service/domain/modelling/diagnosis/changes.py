"""Lasting changes that an ARIMA or GARCH model would mimic: a bending trend, runaway growth, a new variance."""

import math
from typing import NamedTuple

import numpy as np

from service.domain.analyses.unit_root import adf
from service.domain.modelling.diagnosis.events import SHORTEST_LEVEL, Event, Shifts, closed, shift_penalty
from service.domain.modelling.selection import attempt
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Series
from service.domain.series.transforms import detrend
from service.errors import Unanswerable

THINNED = 2000  # values enough to judge a shape by
RETURNS_TO_BEND = -5.0  # an ADF statistic: the 1% point when a break in slope was sought (Zivot and Andrews, 1992)
LEAST_GROWTH = 20  # times, over the series; a parabola's steps imply about 7
CLEAR_GROWTH = 3.0  # a t-ratio
SHORTEST_SPELL = 10
LEAST_SPREAD = 1.3  # a ratio of standard deviations


def _thinned(values: Floats) -> Series:
    return Series(values[:: len(values) // THINNED + 1].copy())


def _kink_position(rest: Floats) -> int:
    """Where a change of slope explains most of what a straight line leaves."""
    n = len(rest)
    before = np.arange(SHORTEST_LEVEL, n - SHORTEST_LEVEL, dtype=np.float64)
    after = n - 1 - before
    products = rest.cumsum().cumsum()[SHORTEST_LEVEL - 1 : n - SHORTEST_LEVEL - 1]
    squares = before * (before + 1) * after * (after + 1) * (2 * before * after + n + 1)  # of each detrended hinge
    return SHORTEST_LEVEL + int((products * products / squares).argmax())


def find_bend(values: Floats) -> Shifts | None:
    """A line with one change of slope, or a parabola (which has no event), if the series clearly returns to it."""
    sample = _thinned(values)
    if sample.n < 2 * SHORTEST_SPELL or (len(values) > 10 * THINNED and not find_bend(sample.values)):
        return None
    x, places = closed(values)
    time = np.arange(len(values), dtype=np.float64)
    straight = detrend(Series(x if x is values else np.interp(time, places, x))).values
    at = _kink_position(straight)
    fits: list[tuple[float, Shifts]] = []
    for shape, charge in ((np.maximum(time - at, 0), len(x) ** (1 / len(x))), (time * time, 1)):
        own = detrend(Series(shape)).values
        size = float(own @ straight / (own @ own))
        rest = straight - size * own
        fits.append((charge * float(rest @ rest), Shifts([] if fits else [Event(at, size)], rest)))
    bend = min(fits, key=lambda fit: fit[0])[1]
    bend.rest[np.isnan(values)] = np.nan
    test = attempt(adf, _thinned(bend.rest), "constant")
    return bend if not isinstance(test, Unanswerable) and test.statistic < RETURNS_TO_BEND else None


def grows_exponentially(series: Series) -> bool:
    """Whether the logarithm is far nearer to a straight line than the series is."""
    if series.extent[1] <= 0 or series.extent[2] < LEAST_GROWTH * series.extent[1]:
        return False
    thinned = _thinned(series.values)
    if thinned.n < 2 * SHORTEST_SPELL or thinned.is_constant:
        return False
    logs = Series(np.log(thinned.values))
    curved, straight = (detrend(one).centered().scale / one.centered().scale for one in (thinned, logs))
    return straight < 0.02 and curved > 10 * straight


def explodes(values: Floats) -> bool:
    """Whether each step is a share of the level, plus noise with little memory: an autoregressive root above 1."""
    values = _thinned(values).values
    steps = np.diff(values)
    known = ~np.isnan(steps)
    if known.sum() < SHORTEST_SPELL:
        return False
    level, steps = (part[known] - part[known].mean() for part in (values[:-1], steps))
    if (shared := level @ steps) * len(values) <= math.log(LEAST_GROWTH) * (level @ level):
        return False
    rest = steps - shared / (level @ level) * level
    # White's standard error, because the steps of a price also grow with its level, but in both directions.
    return bool(shared > CLEAR_GROWTH * np.linalg.norm(level * rest) and rest[1:] @ rest[:-1] <= 0.7 * (rest @ rest))


class VarianceShift(NamedTuple):
    """Where the spread changes, the standard deviations on either side, and twice the log likelihood gained."""

    position: int
    before: float
    after: float
    gain: float


def find_variance_shift(residuals: Floats) -> VarianceShift | None:
    """The likeliest single change of variance, if it is large and beyond what the tails would give by chance."""
    x, places = closed(residuals)
    n, squares = len(x), x * x
    if n < 4 * SHORTEST_SPELL or not (mean := float(squares.mean())):
        return None
    squares /= mean
    cuts = np.arange(SHORTEST_SPELL, n - SHORTEST_SPELL + 1)
    sums = squares.cumsum()[SHORTEST_SPELL - 1 : n - SHORTEST_SPELL]
    before, after = np.maximum(sums / cuts, 1e-12), np.maximum((n - sums) / (n - cuts), 1e-12)
    gains = -cuts * np.log(before) - (n - cuts) * np.log(after)
    best = int(gains.argmax())
    spreads = math.sqrt(before[best] * mean), math.sqrt(after[best] * mean)
    inflation = max((float(squares @ squares) / n - 1) / 2, 1)
    if gains[best] < inflation * shift_penalty(n) or 1 / LEAST_SPREAD < spreads[0] / spreads[1] < LEAST_SPREAD:
        return None
    return VarianceShift(int(places[cuts[best]]), *spreads, float(gains[best]))
