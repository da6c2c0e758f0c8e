"""Whether a series is better modelled on logarithms."""

import numpy as np

from service.domain.series.series import Series

SHORTEST = 12
LEAST_RANGE = 1.5  # greatest over least value; within it a logarithm is so nearly linear that it changes nothing
LEFT_OUT = 0.02  # the largest changes, which may be events
LEAST_GAIN, LEAST_GAIN_A_VALUE = 3.0, 0.01  # in log likelihood: 3 is a likelihood ratio of 20
MOST_CHANGES = 50_000


def wants_log(series: Series) -> bool:
    """Whether its changes grow with its level.

    Changes in the values and in their logarithms are compared by Laplace likelihood, in the same units: the log-level
    test of TRAMO (Gómez and Maravall, 2001), made robust.
    """
    count, low, high = series.extent
    if count < SHORTEST or low <= 0 or high < LEAST_RANGE * low or "log" in series.transform:
        return False
    values = series.values[~np.isnan(series.values)] / high
    stride = count // MOST_CHANGES + 1
    before, after = np.maximum(values[:-1:stride], 1e-300), np.maximum(values[1::stride], 1e-300)
    changes = after - before, np.log(after / before)
    plain, relative = (np.abs(change - np.median(change)) for change in changes)
    kept = max(int(len(plain) * (1 - LEFT_OUT)), 1)
    plain_size, relative_size = (np.partition(sizes, kept - 1)[:kept].mean() for sizes in (plain, relative))
    if not plain_size:
        return False
    gain = np.log(plain_size / max(relative_size, 1e-300)) - np.log(before).mean() / 2 - np.log(after).mean() / 2
    return bool(gain > max(LEAST_GAIN / len(plain), LEAST_GAIN_A_VALUE))
