"""Summaries that a few wild values do not move."""

import math
from dataclasses import dataclass

import numpy as np

from service.domain.numerics.kernels import FLOAT, INT, VECTOR, Floats, kernel

SAMPLE = 20_000  # values enough for a quantile
GOLDEN = 0.618033988749895  # its multiples fall evenly in [0, 1), in step with no season
TURBULENCE_BLOCKS, TURBULENCE_REACH = 400, 25
TYPICAL = 0.6  # the quantile of sizes that stands for them


@dataclass(frozen=True, kw_only=True)
class Observed:
    """Standardised values without their gaps and seasons."""

    values: Floats
    times: Floats
    """In steps."""
    noisiness: Floats
    """How many times the usual noise each value's phase and level have."""
    grain: float
    """The unit of counts or of rounded readings. A difference of one such is never an event."""


@kernel(VECTOR, FLOAT)
def quantile(values: Floats, share: float) -> float:
    """The value with this share of the others below it, by Hoare's selection. Its loops do not branch on the values."""
    count = len(values) if len(values) <= SAMPLE else SAMPLE // 2
    left, rank = values[:count].copy(), min(int(share * count), count - 1)
    if count < len(values):
        for i in range(count):
            left[i] = values[int(i * (GOLDEN * len(values))) % len(values)]
    while count:
        pivot, below, above = left[int(GOLDEN * count)], 0, 0
        for i in range(count):
            below += left[i] < pivot
            above += left[i] > pivot
        if below <= rank < count - above:
            return float(pivot)
        side, kept = 1.0 if rank < below else -1.0, np.uintp(0)
        for value in left[:count]:
            left[kept] = value
            kept += np.uintp(side * value < side * pivot)
        count, rank = (below, rank) if rank < below else (above, rank - (count - above))
    return math.nan


@kernel(VECTOR, INT, FLOAT)
def usual_move(values: Floats, lag: int, share: float) -> float:
    """A quantile of how far the values move in `lag` steps."""
    return quantile(np.abs(values[lag:] - values[:-lag]), share)


def clamped(values: Floats, limit: Floats | float) -> Floats:
    return np.minimum(np.maximum(values, -limit), limit)


@kernel(VECTOR, INT, reorder=True)
def block_means(values: Floats, width: int) -> Floats:
    """Means of `width` values each. The last block ends with the values, and the first few may be in none."""
    means, first = np.empty(len(values) // width), len(values) % width
    for block in range(len(means)):
        total = 0.0
        for value in values[first + block * width : first + (block + 1) * width]:
            total += value
        means[block] = total / width
    return means


@kernel(VECTOR, INT, FLOAT)
def running_quantile(values: Floats, reach: int, share: float) -> Floats:
    """A quantile of the values within `reach` of each; near an end, of the nearest whole window."""
    count = len(values)
    width = min(2 * reach + 1, count)
    rank, middle = int(share * (width - 1) + 0.5), width // 2
    window, rest, out = np.full(width + 1, np.inf), np.full(width + 1, -np.inf), np.empty(count)
    for t in range(count):
        # The window stays sorted. Neither loop branches, so both run on whole vectors.
        oldest, value = values[t - width] if t >= width else np.inf, values[t]
        for i in range(width):
            here, above = window[i], window[i + 1]
            rest[i + 1] = here if here < oldest else above
        for i in range(width):
            window[i] = max(rest[i], min(rest[i + 1], value))
        if t >= width - 1:
            out[t - width + 1 + middle] = window[rank]
    for t in range(middle):
        out[t] = out[middle]
    for t in range(count - width + middle + 1, count):
        out[t] = out[t - 1]
    return out


def running_median(values: Floats, reach: int) -> Floats:
    return running_quantile(values, reach, 0.5)


def column_medians(rows: Floats) -> Floats:
    """Of the values that are not NaN; NaN for a column without any."""
    ranked, counts, columns = np.sort(rows, axis=0), (rows == rows).sum(axis=0), np.arange(rows.shape[1])
    return np.asarray((ranked[(counts - 1) // 2, columns] + ranked[counts // 2, columns]) / 2)


def median_slope(values: Floats, times: Floats) -> float:
    """The median slope over a short span, which a few steps or bursts do not move."""
    span = max(len(values) // 8, 1)
    return quantile((values[span:] - values[:-span]) / (times[span:] - times[:-span]), 0.5)


@kernel(VECTOR)
def local_size(deviations: Floats) -> Floats:
    """At each position, the size of the deviations around it, as a multiple of their usual size."""
    width = max(len(deviations) // TURBULENCE_BLOCKS, 1)
    means, sizes = block_means(np.abs(deviations), width), np.ones(len(deviations))
    usual = quantile(means, TYPICAL)
    if usual > 0:
        around = running_quantile(means, min(max(len(means) // 6, 5), TURBULENCE_REACH), TYPICAL)
        start = 0
        for block in range(len(means)):
            stop = len(sizes) % width + (block + 1) * width
            sizes[start:stop] = around[block] / usual
            start = stop
    return sizes
