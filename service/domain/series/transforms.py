"""The transforms of a series.

Each carries the rounding error forward, so that one which leaves only rounding is seen to. It also records its
inverse, where it has one.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from service.advice import Advice
from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.domain.numerics.normal_equations import slope
from service.domain.series.inverses import Difference, Growth, Inverse, Logarithm, Rescaling
from service.domain.series.series import PRECISION, Series
from service.errors import Unanswerable

CLOSE_GAPS = Advice("Close the gaps", {"missing": "drop"})


def place_of(series: Series, position: int) -> str:
    return f"time {series.time.label(position)}" if series.time else f"position {position + 1}"


def _derived(series: Series, values: Floats, rounding: float, inverse: Inverse | None = None) -> Series:
    """New values for the last positions of a series. There is no way back past a transform without an inverse."""
    lost = len(series.values) - len(values)
    inverses = (*series.origin.inverses, inverse) if inverse else ()
    return replace(
        series,
        values=values,
        time=series.time and series.time[lost:],
        regressors={name: column[lost:] for name, column in series.regressors.items()},
        rounding=rounding,
        origin=replace(series.origin, sent=series.origin.sent or series, inverses=inverses),
    )


def _log(series: Series, _: int) -> Series:
    if series.extent[1] <= 0:
        place = place_of(series, int((series.values <= 0).argmax()))
        detail = (
            f"log needs positive values, and the one at {place} is not. Leave log out, or send that value as a gap."
        )
        raise Unanswerable("not_positive", detail)
    return _derived(series, np.log(series.values), series.resolution / series.largest, Logarithm())


def _diff(series: Series, lag: int) -> Series:
    inverse = Difference(series.values, lag)
    return _derived(series, inverse.forward(series.values, 0), 2 * series.resolution, inverse)


def _pct_change(series: Series, lag: int) -> Series:
    before, after = series.values[:-lag], series.values[lag:]
    if (zero := (before == 0) & ~np.isnan(after)).any():
        place = place_of(series, int(zero.argmax()))
        raise Unanswerable("division_by_zero", f"pct_change divides by the zero at {place}. Use diff instead.")
    if series.extent[1] < 0:
        series = series.noting("negative_base", "pct_change met negative values, where a rise gives a negative change.")
    rounding = 2 * series.resolution / (series.largest or 1)
    return _derived(series, (after - before) / before, rounding, Growth(series.values, lag))


def _rate(series: Series, _: int) -> Series:
    """A counter that falls has restarted from zero, so its new value is its increase, as in Prometheus' `rate`."""
    if series.origin.is_rate:
        same = _derived(series, series.values, series.rounding)
        return replace(same, origin=replace(same.origin, is_rate=False))
    if series.time is None or not series.time.is_calendar:
        raise Unanswerable("no_clock_times", "rate is per second, so it needs the date and time of each value.")
    if series.extent[1] < 0:
        place = place_of(series, int((series.values < 0).argmax()))
        raise Unanswerable("not_a_counter", f"rate is for counters, and the value at {place} is negative. Use diff.")
    changes = np.diff(series.values)
    increases = np.where(changes < 0, series.values[1:], changes)
    seconds = series.time.distances()
    seconds = np.where(seconds > 0, seconds, np.nan)  # a time that repeats has no rate
    shortest = float(np.fmin.reduce(seconds, initial=np.inf))
    return _derived(series, increases / seconds, 2 * series.resolution / shortest)


def _with_gaps(series: Series, values: Floats) -> Floats:
    return np.where(np.isnan(series.values), np.nan, values) if series.gaps else values


def _center(series: Series, _: int) -> Series:
    standard = series.centered()
    values = _with_gaps(series, standard.z * standard.scale)
    return _derived(series, values, series.resolution, Rescaling(standard.mean))


def _standardize(series: Series, _: int) -> Series:
    standard = series.standardized(2, "standardize")
    shrink = math.sqrt(1 - 1 / series.n)  # from divisor n to n - 1
    inverse = Rescaling(standard.mean, scale=standard.scale / shrink)
    return _derived(series, _with_gaps(series, standard.z * shrink), series.resolution / standard.scale, inverse)


def detrend(series: Series, _: int = 1) -> Series:
    """Less the least-squares line through the values at their own positions."""
    series.require(3, "detrend")
    standard = series.centered()
    rest = _with_gaps(series, standard.z)
    positions = np.arange(len(rest), dtype=np.float64)
    middle, rise = float(positions[~np.isnan(rest)].mean()), 0.0
    positions -= middle
    for _pass in range(2):  # the second removes the rounding of the first slope
        correction = slope(rest, positions)
        rest -= correction * positions
        rise += correction * standard.scale
    inverse = Rescaling(standard.mean + rise * (len(rest) - 1 - middle), rise)
    # A line built by repeated addition drifts by more than one rounding.
    drift = math.sqrt(series.n) * PRECISION * standard.scale
    return _derived(series, rest * standard.scale, 2 * series.resolution + drift, inverse)


def _abs(series: Series, _: int) -> Series:
    return _derived(series, np.abs(series.values), series.rounding)


def _square(series: Series, _: int) -> Series:
    if 0 < series.largest < 1e-153:
        raise Unanswerable("out_of_range", "The squares are too small for float64. Put standardize before square.")
    return _derived(series, np.square(series.values), 2 * series.largest * series.resolution)


def _rolling_sum(series: Series, window: int) -> Series:
    # A window is the tail of one block plus the head of the next, so no long running sum loses digits.
    count = len(series.values) - window + 1
    blocks = np.pad(series.values, (0, -len(series.values) % window + window)).reshape(-1, window)
    tails = blocks[:, ::-1].cumsum(axis=1)[:, ::-1]
    tails[:-1, 1:] += blocks[1:, :-1].cumsum(axis=1)
    return _derived(series, np.ascontiguousarray(tails.reshape(-1)[:count]), window * series.resolution)


TRANSFORMS: dict[str, Callable[[Series, int], Series]] = {
    "log": _log,
    "diff": _diff,
    "pct_change": _pct_change,
    "rate": _rate,
    "center": _center,
    "standardize": _standardize,
    "abs": _abs,
    "square": _square,
    "detrend": detrend,
    "rolling_sum": _rolling_sum,
}
_SPAN = ":[1-9][0-9]{0,8}"
TRANSFORM_PATTERN = f"^(log|rate|center|standardize|abs|square|detrend|(diff|pct_change)({_SPAN})?|rolling_sum{_SPAN})$"
TransformName = Annotated[str, Field(pattern=TRANSFORM_PATTERN)]


def apply(series: Series, step: str) -> Series:
    """One transform, spelled as in a request. The result may have gaps at its ends."""
    checkpoint()
    name, _, argument = step.partition(":")
    span = int(argument or 1)
    needed = {"diff": span + 1, "pct_change": span + 1, "rate": 2, "rolling_sum": span}.get(name, 1)
    if len(series.values) < needed:
        raise Unanswerable("too_short", f"{step} leaves nothing of {len(series.values)} values. Send a longer series.")
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        changed = TRANSFORMS[name](series, span)
    if not changed.n:
        raise Unanswerable("no_values", f"The gaps leave no values after {step}.", advice=CLOSE_GAPS)
    if math.isinf(changed.largest):
        raise Unanswerable("out_of_range", f"{step} gives a number too large for float64. Rescale the series.")
    return replace(changed, transform=(*series.transform, step))
