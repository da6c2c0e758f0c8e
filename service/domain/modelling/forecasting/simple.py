"""Series that need no model or can bear none: those that follow a formula exactly, and very short ones."""

import math

import numpy as np

from service.domain.numerics.kernels import Floats

FEWEST_AGREEING = 3  # changes that must be equal before a formula is believed
# Whole numbers that move by less than this line up by chance, so by judgement it takes this many of them.
SMALL_STEP, FEWEST_SMALL = 10, 8
LEAST_DOUBT = 0.1  # of the level: the least standard error of a step, when a few values are all that is known


def _common(values: Floats, tolerance: float) -> float | None:
    """The value that all share, if there are enough of them."""
    seen = values[~np.isnan(values)]
    if len(seen) < FEWEST_AGREEING or not np.ptp(seen) <= tolerance:
        return None
    return float(seen[-1]) if seen.min() == seen.max() else float(seen.mean())


def _line(values: Floats, horizon: int, rounding: float) -> tuple[str, Floats] | None:
    times = np.flatnonzero(~np.isnan(values))
    slope = _common(np.diff(values[times]) / np.diff(times), 4 * rounding)
    if slope is None:
        return None
    if np.ptp(values[times]) <= 2 * rounding:
        return "constant", np.full(horizon, values[times[-1]])
    return "straight line", values[times[-1]] + slope * (np.arange(horizon) + len(values) - times[-1])


def _curve(values: Floats, horizon: int, rounding: float) -> tuple[str, Floats] | None:
    """Changes that themselves change by a fixed amount or ratio."""
    changes, steps = np.diff(values), np.arange(1.0, horizon + 1)
    if not len(changes) or np.isnan(changes[-1]):
        return None
    if (bend := _common(np.diff(changes), 8 * rounding)) is not None:
        return "parabola", values[-1] + np.cumsum(changes[-1] + bend * steps)
    largest = int(np.nan_to_num(np.abs(changes[:-1] + 0 * changes[1:])).argmax()) if len(changes) > 1 else 0
    if len(changes) <= FEWEST_AGREEING or not abs(changes[largest]) > 1000 * rounding:
        return None
    ratio = changes[largest + 1] / changes[largest]
    if not ratio or _common(changes[1:] - ratio * changes[:-1], 16 * rounding * (1 + abs(ratio))) is None:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        return "geometric progression", values[-1] + np.cumsum(changes[-1] * ratio**steps)


def _repetition(values: Floats, period: int, horizon: int, rounding: float) -> tuple[str, Floats] | None:
    if len(values) < 2 * period or np.isnan(values[-period:]).any():
        return None
    if (rise := _common(values[period:] - values[:-period], 4 * rounding)) is None:
        return None
    cycles, phase = np.divmod(np.arange(horizon), period)
    return f"pattern of {period} steps", values[-period:][phase] + rise * (cycles + 1)


def may_be_chance(values: Floats) -> bool:
    """Whether they are a few whole numbers that lie close together, as 3, 4, 5, 6 orders a day do."""
    seen = values[~np.isnan(values)]
    return bool(
        len(seen) < FEWEST_SMALL and (seen == np.rint(seen)).all() and (np.abs(np.diff(seen)) < SMALL_STEP).all()
    )


def formula(values: Floats, periods: tuple[float, ...], horizon: int, rounding: float) -> tuple[str, Floats] | None:
    """The name and the continuation of the formula that the values follow up to `rounding`, if there is one."""
    found = _line(values, horizon, rounding) or _curve(values, horizon, rounding)
    for period in periods:
        found = found or _repetition(values, round(period), horizon, rounding)
    return found


def naive(values: Floats, horizon: int, is_short: bool) -> tuple[Floats, Floats]:
    """A random walk from the last value, and its standard errors. It drifts as far as the changes agree."""
    times = np.flatnonzero(~np.isnan(values))
    last, steps = values[times[-1]], np.arange(horizon) + float(len(values) - times[-1])
    changes = np.diff(values[times]) / np.diff(times)
    drift, size = (float(changes.mean()), math.sqrt(np.mean(changes**2))) if len(changes) else (0.0, 0.0)
    if size:
        drift *= (drift / size) ** 2 if len(changes) > 1 else 0.5
    if is_short and (len(changes) < 2 or not size):
        size = max(size, LEAST_DOUBT * abs(last)) or 1.0
    error = size * np.sqrt(steps * (1 + steps / len(times)))
    return last + drift * steps, error
