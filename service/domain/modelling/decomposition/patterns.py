"""The pattern of each season, estimated so that no event bends it and few cycles do not fill it with noise."""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from service.domain.deadline import checkpoint
from service.domain.modelling.decomposition.robust import quantile, running_median, spread
from service.domain.numerics.kernels import Floats

MOST_CYCLES = 200  # the latest are enough for a pattern
OUTLYING = 3.5  # standard deviations from the other cycles
DISTINCT = 4.0  # standard errors by which one phase must stand out from the smooth pattern
NOISIER = 1.5


class Pattern(NamedTuple):
    """At each position: the seasons' sum, and how many times the usual noise its phase has (1 or more).

    `leverage` is the share of a value's own noise that the pattern has taken up.
    """

    values: Floats
    noisiness: Floats
    leverage: float


def _moving_mean(values: Floats, period: float) -> Floats:
    """Over one cycle about each position, and continued in a straight line at the ends."""
    count = len(values)
    sums = np.concatenate(([0.0], values.cumsum()))
    edges, margin = np.arange(count + 1.0), min(math.ceil((period - 1) / 2), (count - 1) // 2)
    centers = edges[margin : count - margin] + 0.5
    means = (np.interp(centers + period / 2, edges, sums) - np.interp(centers - period / 2, edges, sums)) / period
    span = min(round(period), len(means) - 1)
    rises = (means[span] - means[0], means[-1] - means[-1 - span])
    beyond = np.arange(1, margin + 1) / max(span, 1)
    return np.concatenate((means[0] - rises[0] * beyond[::-1], means, means[-1] + rises[1] * beyond))


def _cycles(values: Floats, period: float) -> Floats:
    """A row for each cycle and a column for each phase, with NaN where there is no value."""
    total, phases = math.ceil(len(values) / period), round(period)
    first = max(total - MOST_CYCLES, 0)
    if phases == period:
        return np.append(values, np.full(total * phases - len(values), np.nan)).reshape(total, phases)[first:]
    phases = max(phases, 24)
    places = np.arange(first * phases, total * phases) * (period / phases)
    return np.asarray(np.interp(places, np.arange(len(values)), values, right=np.nan).reshape(-1, phases))


def _repeated(cycle: Floats, period: float, count: int) -> Floats:
    if len(cycle) == period:
        return np.tile(cycle, count // len(cycle) + 1)[:count]
    return np.asarray(
        np.interp(np.arange(count) % period, np.linspace(0, period, len(cycle) + 1), np.append(cycle, cycle[0]))
    )


def _column_medians(rows: Floats) -> Floats:
    """Of the values that are not NaN, or 0."""
    ranked, counts, columns = np.sort(rows, axis=0), (rows == rows).sum(axis=0), np.arange(rows.shape[1])
    return np.where(counts > 0, (ranked[(counts - 1) // 2, columns] + ranked[counts // 2, columns]) / 2, 0.0)


def _typical_cycle(rows: Floats) -> tuple[Floats, Floats, float]:
    """The mean cycle without outliers and without harmonics that are only noise; each phase's noisiness; leverage."""
    present, phases = rows == rows, rows.shape[1]
    counts = np.maximum(present.sum(axis=0), 1)
    center = _column_medians(rows)
    if counts.min() < 3:
        # Two cycles cannot outvote an event, so the neighbouring phases have a vote.
        voter = running_median(center, max(min(phases // 8, 12), 1))
        center = _column_medians(np.vstack((rows, np.where(counts < 3, voter, np.nan))))
    deviations = rows - center
    unlike = np.abs(rows[1:] - rows[:-1]) / math.sqrt(2)
    known = unlike[unlike == unlike]
    noise = quantile(known, 0.8) / 1.28 if len(known) else 0.0
    own = np.zeros(phases)
    if len(rows) >= 5:
        own = _column_medians(np.abs(deviations)) / 0.6745
    jitter = np.zeros(phases)
    if len(rows) >= 4 and phases >= 24:
        # A job that starts a little early or late leaves a large deviation near its phase in most cycles.
        sizes = np.where(present, np.abs(deviations), 0.0)
        jitter = _column_medians(ndimage.maximum_filter1d(sizes, 2 * min(phases // 48 + 1, 6) + 1, mode="wrap"))
    deviations = np.where(np.abs(deviations) <= OUTLYING * np.maximum(noise, own), deviations, 0.0)
    shift = deviations.sum(axis=0) / counts
    mean = center + shift
    # Wiener's filter, with the power of both the pattern and its noise averaged over neighbouring harmonics.
    harmonics = fft.rfft(mean)
    errors = fft.rfft((deviations - shift) * present)
    cycles = float(counts.mean())
    error = ndimage.uniform_filter1d((errors.real**2 + errors.imag**2).sum(axis=0), 3) / (cycles * max(cycles - 1, 0.5))
    power = harmonics.real**2 + harmonics.imag**2
    nearby = ndimage.uniform_filter1d(np.minimum(power, 8 * error), 9)
    gains = np.maximum(1 - error / (nearby + 1e-300) * 1.3, 0.0)
    gains = np.where(power >= 6 * error, 1.0, gains)
    smooth = fft.irfft(harmonics * gains, phases)
    cycle = np.where(np.abs(mean - smooth) > DISTINCT * noise / np.sqrt(counts), mean, smooth)
    noisiness = np.ones(phases)
    if noise > 0:
        # Noise grows with the load, so phases of like height share an estimate; one far above that keeps its own.
        order = cycle.argsort()
        alike = np.empty(phases)
        alike[order] = ndimage.uniform_filter1d(own[order], min(-(-60 // len(rows)), phases))
        usual = max(spread(own) * 0.6745, noise / 2)
        noisiness = np.maximum(np.where(own > 3 * usual, own, alike) / (NOISIER * usual), 1.0)
        noisiness = np.maximum(noisiness, jitter / (2 * max(quantile(jitter, 0.5), noise)))
    return cycle - cycle.mean(), noisiness, float(gains.mean()) / max(cycles, 1.5)


def seasonal_pattern(values: Floats, periods: list[float]) -> Pattern:
    """The patterns of values with NaN at gaps, shortest period first."""
    count = len(values)
    total, noisiness, leverage = np.zeros(count), np.ones(count), 0.0
    missing = np.isnan(values)
    times = np.arange(count)
    for period in periods:
        checkpoint()
        rest, own = values - total, np.zeros(count)
        # The second pass takes the level from the adjusted values, which gaps and events disturb far less.
        for turn in range(2):
            adjusted = rest - own
            if missing.any():
                adjusted = np.interp(times, times[~missing], adjusted[~missing])
            if turn:
                adjusted = running_median(adjusted, 2)
            level = _moving_mean(adjusted, period)
            cycle, noisy, taken = _typical_cycle(_cycles(rest - level, period))
            own = _repeated(cycle, period, count)
        total += own * _amplitude(np.where(missing, 0.0, rest - level - own), own, level, period)
        noisiness = np.maximum(noisiness, _repeated(noisy, period, count))
        leverage += taken
    return Pattern(total, noisiness, min(leverage, 0.6))


def _amplitude(rest: Floats, pattern: Floats, level: Floats, period: float) -> Floats | float:
    """The pattern's size at each position, where it clearly grows with the level."""
    level = level - level[-round(MOST_CYCLES * period) :].mean()
    swelling = pattern * level
    limit = quantile(np.abs(rest), 0.95)
    products = swelling * np.minimum(np.maximum(rest, -limit), limit)
    # Cycles are counted as the independent units, so that one odd cycle proves nothing.
    by_cycle = np.add.reduceat(products, np.arange(0, len(rest), round(period)))
    if not by_cycle.sum() > 1.8 * math.sqrt(by_cycle @ by_cycle):
        return 1.0
    return np.asarray(np.maximum(1 + by_cycle.sum() / (swelling @ swelling) * level, 0.0))
