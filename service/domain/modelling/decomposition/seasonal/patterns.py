"""The pattern of each season, laid over the whole series."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from service.domain.deadline import checkpoint
from service.domain.modelling.decomposition.event import Event
from service.domain.modelling.decomposition.robust import SAMPLE, clamped, quantile, running_median
from service.domain.modelling.decomposition.seasonal.cycle import FEWEST_CYCLES, NOISIER, median_cycle, typical_cycle
from service.domain.modelling.decomposition.seasonal.drift import drift, drifts
from service.domain.modelling.seasons.phases import cycle_means, half_cycle
from service.domain.numerics.kernels import Floats

MOST_CYCLES = 200  # the latest are enough for a pattern
MOST_JOBS = 10
# Shares of a job's median height, by judgement: three runs in four reach the first, and a run under the second failed.
STEADY_JOB, MISSED_JOB = 0.75, 0.25
MOST_LEVERAGE = 0.6  # a little above that of two cycles
FEWEST_PHASES = 24  # into which a cycle of a fractional length is cut
SWELLING = 1.8  # a t-ratio over cycles


class Pattern(NamedTuple):
    """At each position, the seasons' sum and how many times the usual noise its phase has (1 or more).

    A new value misses the pattern by `optimism` times as much as those that it was made from. `period` is the
    longest that it holds, or 0.
    """

    values: Floats
    noisiness: Floats
    optimism: float
    period: float


def _moving_mean(values: Floats, period: float) -> Floats:
    """Over one cycle about each position, and continued in a straight line at the ends."""
    means, margin = cycle_means(values, period), half_cycle(period)
    first, last = margin, len(values) - 1 - margin
    span = min(round(period), last - first)
    beyond = np.arange(1, margin + 1) / max(span, 1)
    means[:first] = means[first] - (means[first + span] - means[first]) * beyond[::-1]
    means[last + 1 :] = means[last] + (means[last] - means[last - span]) * beyond
    return means


def _cycles(values: Floats, period: float) -> Floats:
    """A row for each cycle and a column for each phase, with NaN where there is no value."""
    total, phases = math.ceil(len(values) / period), round(period)
    first = max(total - MOST_CYCLES, 0)
    if phases == period:
        padding = np.full(total * phases - len(values), np.nan)
        return np.concatenate((values[first * phases :], padding)).reshape(-1, phases)
    phases = max(phases, FEWEST_PHASES)
    places = np.arange(first * phases, total * phases) * (period / phases)
    return np.asarray(np.interp(places, np.arange(len(values)), values, right=np.nan).reshape(-1, phases))


def _repeated(cycle: Floats, period: float, count: int) -> Floats:
    if len(cycle) == period:
        return cycle[None].repeat(count // len(cycle) + 1, axis=0).reshape(-1)[:count]
    phases = np.linspace(0, period, len(cycle) + 1)
    return np.asarray(np.interp(np.arange(count) % period, phases, np.append(cycle, cycle[0])))


def _amplitude(rest: Floats, pattern: Floats, level: Floats, period: float) -> Floats | float:
    """The pattern's size at each position, where it clearly grows with the level."""
    level = level - level[-round(MOST_CYCLES * period) :].mean()
    swelling = pattern * level
    products = swelling * clamped(rest, quantile(np.abs(rest), 0.95))
    # Cycles are counted as the independent units, so that one odd cycle proves nothing.
    by_cycle = np.add.reduceat(products, np.arange(0, len(rest), round(period)))
    if not by_cycle.sum() > SWELLING * math.sqrt(by_cycle @ by_cycle):
        return 1.0
    return np.asarray(np.maximum(1 + by_cycle.sum() / (swelling @ swelling) * level, 0.0))


def _missed_jobs(values: Floats, unsettled: NDArray[np.bool_]) -> list[tuple[int, float]]:
    """Where a job that runs at some time among the `unsettled` phases did not run at all, and its usual height.

    No pattern holds such a job, but in every other cycle the greatest value of those phases is about the same.
    """
    period, missed = len(unsettled), []
    turn = int(unsettled.argmin())  # so that a job at midnight is in one piece
    labels, _ = ndimage.label(np.roll(unsettled, -turn))
    for (phases,) in ndimage.find_objects(labels)[:MOST_JOBS]:
        starts = np.arange(turn + phases.start - period, len(values) - (phases.stop - phases.start) + 1, period)
        starts = starts[starts >= 0]
        windows = values[starts[:, None] + np.arange(phases.stop - phases.start)]
        whole = ~np.isnan(windows).any(axis=1)
        if whole.sum() < FEWEST_CYCLES:
            continue
        starts, windows = starts[whole], windows[whole]
        heights = windows.max(axis=1)
        height, usual = quantile(heights, 0.5), int(np.median(windows.argmax(axis=1)))
        if quantile(heights, 0.25) > STEADY_JOB * height > 0:
            missed += [(start + usual, height) for start in starts[heights < MISSED_JOB * height].tolist()]
    return missed


def seasonal_pattern(values: Floats, periods: Sequence[float], trend: Floats | float = 0.0) -> Pattern:
    """The patterns of values with NaN at gaps, shortest period first. A period needs two cycles to have one.

    `trend` is what has been taken from the values' level already.
    """
    count, missing = len(values), values != values
    total, noisiness, leverage = np.zeros(count), np.ones(count), 0.0

    def bridged(part: Floats) -> Floats:
        if missing.any():
            part[missing] = np.interp(np.flatnonzero(missing), np.flatnonzero(~missing), part[~missing])
        return part

    usable = [period for period in periods if 2 <= period <= (count + 1) / 2]
    for period in usable:
        checkpoint()
        rest = values - total
        # The level is taken again from roughly adjusted values, which gaps and spikes disturb far less.
        rough = median_cycle(_cycles(rest - _moving_mean(bridged(rest.copy()), period), period))
        level = _moving_mean(running_median(bridged(rest - _repeated(rough, period, count)), 2), period)
        level += rough.sum() / len(rough)
        cycle, noisy, taken = typical_cycle(_cycles(rest - level, period))
        total += _repeated(cycle, period, count)
        noisiness = np.maximum(noisiness, _repeated(noisy, period, count))
        leverage = min(leverage + taken, MOST_LEVERAGE)
        if period == usable[-1]:
            total *= _amplitude(np.where(missing, 0.0, values - level - total), total, level + trend, period)
        if period == round(period) and noisy.max() > NOISIER:
            for at, height in _missed_jobs(rest - level, noisy > NOISIER):
                total[at], noisiness[at] = height, 1.0
    if usable and usable[0] == (period := round(usable[0])):
        rest = values - total
        rest -= _moving_mean(bridged(rest.copy()), period)
        if drifts(rest, period):
            added, noisier = drift(rest, period)
            total, noisiness = total + added, noisiness * noisier
    optimism = math.sqrt((1 + leverage) / (1 - leverage))
    return Pattern(values=total, noisiness=noisiness, optimism=optimism, period=max(usable, default=0.0))


def bends_pattern(events: Sequence[Event], period: float, count: int) -> bool:
    """Whether these events leave their mark on a pattern: a shift does, and a burst if few cycles outvote it."""
    kinds = {event.kind for event in events}
    return period > 0 and ("level_shift" in kinds or ("burst" in kinds and count < FEWEST_CYCLES * period))


def pattern_without(events: Sequence[Event], values: Floats, periods: Sequence[float]) -> Pattern:
    """The pattern again, without the events that bent the first. Their echoes in other cycles are left in."""
    lag, values = round(periods[-1]), values.copy()
    passing = [event for event in events if event.kind in ("spike", "burst")]
    for event in passing:
        if not any(_echoes(event, other, lag) for other in passing):
            values[event.start : event.stop] = np.nan
    shifts = sorted((event for event in events if event.kind == "level_shift"), key=lambda event: -abs(event.size))
    trend = np.zeros(len(values))
    for shift, size in zip(shifts, _true_sizes([shift.start for shift in shifts], values, lag), strict=True):
        trend[shift.start :] += size
    return seasonal_pattern(values - trend, periods, trend)


def _true_sizes(starts: list[int], values: Floats, lag: int) -> Floats:
    """Of shifts, largest first. Differences over a whole cycle hold no pattern, so in them an echo has no size."""
    later = np.flatnonzero(~np.isnan(values[lag:] - values[:-lag])) + lag
    later = later[:: max(min(len(later) // SAMPLE, lag // 8), 1)]
    rises, across = values[later] - values[later - lag], (later[:, None] >= starts) & (later[:, None] - lag < starts)
    elsewhere = rises[~across[:, :1].any(axis=1)]
    drift, design = quantile(elsewhere, 0.5) if len(elsewhere) else 0.0, across.astype(np.float64)
    return np.asarray(np.linalg.lstsq(design.T @ design, design.T @ (rises - drift))[0], np.float64)


def _echoes(event: Event, other: Event, lag: int) -> bool:
    is_aligned = abs(abs(event.start - other.start) - lag) < other.stop - other.start
    return is_aligned and -1 < event.size / other.size < 0
