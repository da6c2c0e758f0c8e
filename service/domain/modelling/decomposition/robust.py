"""Summaries that a few wild values do not move."""

import numpy as np

from service.domain.numerics.kernels import FLOAT, INT, VECTOR, Floats, kernel

MEDIAN_SIZE = 0.6745  # of a standard normal variable


def quantile(values: Floats, share: float) -> float:
    """The value with this share of the others below it."""
    rank = min(int(share * len(values)), len(values) - 1)
    return float(np.partition(values, rank)[rank])


def spread(deviations: Floats) -> float:
    """The standard deviation that normal noise of this median size has."""
    return quantile(np.abs(deviations), 0.5) / MEDIAN_SIZE


def block_means(values: Floats, width: int) -> Floats:
    """Means of `width` values each, along the last axis. The last block ends with the values; the first may be lost."""
    if width == 1:
        return values
    whole = values[..., values.shape[-1] % width :]
    return np.asarray(whole.reshape(*values.shape[:-1], -1, width) @ np.full(width, 1 / width))


@kernel(VECTOR, INT, FLOAT)
def running_quantile(values: Floats, reach: int, share: float) -> Floats:
    """A quantile of the values within `reach` of each; near an end, of the nearest whole window."""
    count = len(values)
    width = min(2 * reach + 1, count)
    rank, middle = int(share * (width - 1) + 0.5), width // 2
    window, out = np.empty(width), np.empty(count)
    for t in range(count):
        # The window stays sorted: the new value takes the place of the oldest, and slides to where it belongs.
        value, slot, last = values[t], min(t, width - 1), min(t, width - 1)
        if t >= width:
            slot = 0
            for i in range(width):
                slot += window[i] < values[t - width]
        while slot > 0 and window[slot - 1] > value:
            window[slot] = window[slot - 1]
            slot -= 1
        while slot < last and window[slot + 1] < value:
            window[slot] = window[slot + 1]
            slot += 1
        window[slot] = value
        if t >= width - 1:
            out[t - width + 1 + middle] = window[rank]
    out[:middle] = out[middle]
    out[count - width + middle + 1 :] = out[count - width + middle]
    return out


def running_median(values: Floats, reach: int) -> Floats:
    return running_quantile(values, reach, 0.5)


def median_slope(values: Floats, times: Floats) -> float:
    """The median slope over a short span, which a few steps or bursts do not move."""
    span, stride = max(len(values) // 10, 1), len(values) // 4000 + 1
    rises, runs = (part[span::stride] - part[:-span:stride] for part in (values, times))
    return quantile(rises / runs, 0.5)
