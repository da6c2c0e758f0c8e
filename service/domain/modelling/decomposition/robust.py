"""Summaries that a few wild values do not move."""

from dataclasses import dataclass

import numpy as np

from service.domain.numerics.kernels import FLOAT, INT, VECTOR, Floats, kernel

SAMPLE = 20_000  # values enough for a quantile
GOLDEN = 0.618033988749895  # its multiples fall evenly in [0, 1), in step with no season
TURBULENT = 1.5  # noise more than this many times the usual is judged by its own size
TURBULENCE_BLOCKS, TURBULENCE_REACH = 400, 25


@dataclass(frozen=True, kw_only=True)
class Observed:
    """Standardised values without their gaps and seasons."""

    values: Floats
    times: Floats
    """In steps."""
    noisiness: Floats
    """How many times the usual noise each value's phase has: 1 or more."""
    grain: float
    """The unit of counts or of rounded readings. A difference of one such is never an event."""


def quantile(values: Floats, share: float) -> float:
    """The value with this share of the others below it."""
    if len(values) > SAMPLE:
        values = values[(np.arange(SAMPLE // 2) * (GOLDEN * len(values))).astype(np.intp) % len(values)]
    rank, ranked = min(int(share * len(values)), len(values) - 1), values.copy()
    ranked.partition(rank)
    return float(ranked[rank])


def usual_move(values: Floats, lag: int, share: float) -> float:
    """A quantile of how far the values move in `lag` steps."""
    return quantile(np.abs(values[lag:] - values[:-lag]), share)


def clamped(values: Floats, limit: Floats | float) -> Floats:
    return np.minimum(np.maximum(values, -limit), limit)


def block_means(values: Floats, width: int) -> Floats:
    """Means of `width` values each. The last block ends with the values, and the first few may be in none."""
    if width == 1:
        return values
    return np.asarray(values[len(values) % width :].reshape(-1, width) @ np.full(width, 1 / width))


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


def median_slope(values: Floats, times: Floats) -> float:
    """The median slope over a short span, which a few steps or bursts do not move."""
    span = max(len(values) // 8, 1)
    return quantile((values[span:] - values[:-span]) / (times[span:] - times[:-span]), 0.5)


def local_size(deviations: Floats) -> Floats:
    """At each position, the size of the deviations around it, as a multiple of their usual size."""
    width = max(len(deviations) // TURBULENCE_BLOCKS, 1)
    means = block_means(np.abs(deviations), width)
    usual = quantile(means, 0.6)
    if not usual > 0:
        return np.ones(len(deviations))
    ratios = running_quantile(means, min(max(len(means) // 6, 5), TURBULENCE_REACH), 0.6) / usual
    if width == 1:
        return ratios
    return np.concatenate((np.full(len(deviations) % width, ratios[0]), ratios.repeat(width)))


def turbulence(deviations: Floats) -> Floats:
    """What to divide deviations by, so that a spell of large noise is not taken for many events: 1 or more."""
    return np.maximum(local_size(deviations) / TURBULENT, 1.0)
