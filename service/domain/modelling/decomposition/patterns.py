"""The pattern of each season, estimated so that no event bends it and few cycles do not fill it with noise."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from service.domain.deadline import checkpoint
from service.domain.modelling.decomposition.event import Event
from service.domain.modelling.decomposition.robust import SAMPLE, clamped, quantile, running_median
from service.domain.numerics.kernels import Floats

MOST_CYCLES = 200  # the latest are enough for a pattern
FEWEST_CYCLES = 4  # to say what most cycles do
MOST_JOBS = 10
FEWEST_PHASES = 24  # into which a cycle of a fractional length is cut
OUTLYING = 3.5  # standard deviations from the other cycles
STRONG = 6.0  # a harmonic with this many times the power of its error is kept whole: p = 0.002
DISTINCT = 4.0  # standard errors by which one phase must stand out from the smooth pattern to keep its own mean
JITTER, MOST_JITTER = 16, 12  # a job may run this part of a cycle, and this many steps, early or late
NEIGHBOURHOOD, WIDEST_NEIGHBOURHOOD = 12, 60  # a part of a cycle, and steps
JOB = 8.0  # standard deviations by which a phase stands out from its neighbours, to be taken for a job
JOB_MARGIN = 2.5  # times its median deviation: a standard deviation, and room for the error of so few cycles
JOB_SPREAD = 0.07  # the least standard deviation of a job's height, as a share of it
NOISIER = 5.0  # a phase this many times as noisy as the others is judged wholly by its own noise
SWELLING = 1.8  # a t-ratio over cycles


class Pattern(NamedTuple):
    """At each position, the seasons' sum and how many times the usual noise its phase has (1 or more).

    A new value misses the pattern by `optimism` times as much as those that it was made from.
    """

    values: Floats
    noisiness: Floats
    optimism: float


def _moving_mean(values: Floats, period: float) -> Floats:
    """Over one cycle about each position, and continued in a straight line at the ends."""
    count, sums = len(values), np.concatenate(([0.0], values.cumsum()))
    margin = min(math.ceil((period - 1) / 2), (count - 1) // 2)
    # The values at the two ends of the window count in part.
    part = (period - 2 * margin + 1) / 2
    whole = sums[2 * margin + 1 :] - sums[: count - 2 * margin]
    means = (whole - (1 - part) * (values[2 * margin :] + values[: count - 2 * margin])) / period
    span = min(round(period), len(means) - 1)
    beyond = np.arange(1, margin + 1) / max(span, 1)
    before = means[0] - (means[span] - means[0]) * beyond[::-1]
    return np.concatenate((before, means, means[-1] + (means[-1] - means[-1 - span]) * beyond))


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


def _column_medians(rows: Floats) -> Floats:
    """Of the values that are not NaN. An empty column takes after its neighbours."""
    ranked, counts, columns = np.sort(rows, axis=0), (rows == rows).sum(axis=0), np.arange(rows.shape[1])
    medians: Floats = (ranked[(counts - 1) // 2, columns] + ranked[counts // 2, columns]) / 2
    if counts.all() or not counts.any():
        return medians if counts[0] else np.zeros(len(columns))
    return np.asarray(np.interp(columns, columns[counts > 0], medians[counts > 0], period=len(columns)))


def _around(cycle: Floats) -> Floats:
    """The median of the phases near each."""
    reach = min(max(len(cycle) // NEIGHBOURHOOD, 1), WIDEST_NEIGHBOURHOOD)
    return running_median(np.concatenate((cycle[-reach:], cycle, cycle[:reach])), reach)[reach:-reach]


def _median_cycle(rows: Floats) -> Floats:
    center, few = _column_medians(rows), (rows == rows).sum(axis=0) == 2
    if not few.any():
        return center
    # Two cycles cannot outvote an event, so the neighbouring phases have a vote.
    return _column_medians(np.vstack((rows, np.where(few, _around(center), np.nan))))


def _noisiness(deviations: Floats, noise: float) -> Floats:
    """How many times the usual size the deviations near each phase have in most cycles."""
    cycles, phases = deviations.shape
    if cycles < FEWEST_CYCLES:
        return np.ones(phases)
    # A job that starts a little early or late leaves a large deviation near its phase, though not at it.
    window = 2 * min(phases // JITTER, MOST_JITTER) + 1
    nearby = ndimage.maximum_filter1d(np.fmax(np.abs(deviations), -1.0), window, mode="wrap")
    own = _column_medians(np.where(nearby < 0, np.nan, nearby))
    ratios = own / max(quantile(own, 0.5), noise, own.max() / 1000, 1e-300)
    return np.asarray(np.maximum(ratios * np.minimum(ratios / NOISIER, 1.0), 1.0))


def _typical_cycle(rows: Floats) -> tuple[Floats, Floats, float]:
    """The mean cycle without outliers and without the harmonics that are only noise.

    With it come each phase's noisiness, and the leverage: the share of a value's own noise that the cycle has taken up.
    """
    present = rows == rows
    counts = np.maximum(present.sum(axis=0), 1)
    center = _median_cycle(rows)
    deviations = rows - center
    unlike = np.abs(rows[1:] - rows[:-1])
    unlike = unlike[unlike == unlike]
    noise = quantile(unlike, 0.8) / 1.81 if len(unlike) else 0.0  # that quantile for two standard normal values
    noisiness = _noisiness(deviations, noise)
    # A job's height varies in its own way. It has every harmonic, so it is kept out of the smoothing too.
    heights = center - _around(center)
    jobs = np.where(np.abs(heights) > JOB * noise, heights, 0.0)
    if noise > 0 and jobs.any():
        own = np.maximum(JOB_SPREAD * np.abs(jobs), JOB_MARGIN * _column_medians(np.abs(deviations)))
        noisiness = np.where(jobs == 0, noisiness, np.maximum(noisiness, own / noise))
    deviations = np.where(np.abs(deviations) <= OUTLYING * noise * noisiness, deviations, 0.0)
    shift = deviations.sum(axis=0) / counts
    mean, cycles = center + shift, float(counts.sum()) / len(counts)
    # Wiener's filter, with the power of both the pattern and its error averaged over neighbouring harmonics.
    harmonics = np.fft.rfft(np.vstack((mean - jobs, (deviations - shift) * present)))
    powers = harmonics.real**2 + harmonics.imag**2
    error = ndimage.uniform_filter1d(powers[1:].sum(axis=0), 3) / (cycles * max(cycles - 1, 0.5))
    faint = ndimage.uniform_filter1d(np.minimum(powers[0], STRONG * error), 9)
    gains = np.where(powers[0] >= STRONG * error, 1.0, np.maximum(1 - 1.3 * error / np.maximum(faint, 1e-100), 0.0))
    smooth = jobs + np.fft.irfft(harmonics[0] * gains, len(mean))
    cycle = np.where(np.abs(mean - smooth) > DISTINCT * noise / np.sqrt(counts), mean, smooth)
    return cycle - cycle.sum() / len(cycle), noisiness, float(gains.sum()) / len(gains) / max(cycles, 1.5)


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
        if quantile(heights, 0.25) > 0.75 * height > 0:
            missed += [(start + usual, height) for start in starts[heights < 0.25 * height].tolist()]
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
        rough = _median_cycle(_cycles(rest - _moving_mean(bridged(rest.copy()), period), period))
        level = _moving_mean(running_median(bridged(rest - _repeated(rough, period, count)), 2), period)
        level += rough.sum() / len(rough)
        cycle, noisy, taken = _typical_cycle(_cycles(rest - level, period))
        total += _repeated(cycle, period, count)
        noisiness = np.maximum(noisiness, _repeated(noisy, period, count))
        leverage = min(leverage + taken, 0.6)
        if period == usable[-1]:
            total *= _amplitude(np.where(missing, 0.0, values - level - total), total, level + trend, period)
        if period == round(period) and noisy.max() > NOISIER:
            for at, height in _missed_jobs(rest - level, noisy > NOISIER):
                total[at], noisiness[at] = height, 1.0
    return Pattern(total, noisiness, math.sqrt((1 + leverage) / (1 - leverage)))


def bends_pattern(events: Sequence[Event], period: float, count: int) -> bool:
    """Whether these events leave their mark on a pattern: a shift does, and a burst if few cycles outvote it."""
    kinds = {event.kind for event in events}
    return 2 * period <= count + 1 and ("level_shift" in kinds or ("burst" in kinds and count < FEWEST_CYCLES * period))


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
