"""From a series as it was read to the series that is analysed: missing values, then transforms.

Each transform also carries the rounding error forward, so that one which leaves only rounding is seen to.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.domain.results import Analysis, GappedArray, result
from service.domain.series.series import PRECISION, Series
from service.domain.series.timeline import Times
from service.errors import Unanswerable, quoted

Missing = Literal["keep", "drop", "error"]


def _place(series: Series, position: int) -> str:
    return f"time {series.time.label(position)}" if series.time else f"position {position + 1}"


def _derived(series: Series, values: Floats, rounding: float) -> Series:
    """New values for the last positions of a series."""
    lost = len(series.values) - len(values)
    time = series.time and series.time[lost:]
    regressors = {name: column[lost:] for name, column in series.regressors.items()}
    return replace(series, values=values, time=time, regressors=regressors, rounding=rounding)


def _log(series: Series, _: int) -> Series:
    if series.extent[1] <= 0:
        place = _place(series, int((series.values <= 0).argmax()))
        raise Unanswerable("not_positive", f"log needs positive values, and the one at {place} is not. Leave log out.")
    return _derived(series, np.log(series.values), series.resolution / series.largest)


def _diff(series: Series, lag: int) -> Series:
    return _derived(series, series.values[lag:] - series.values[:-lag], 2 * series.resolution)


def _pct_change(series: Series, lag: int) -> Series:
    before, after = series.values[:-lag], series.values[lag:]
    if (zero := (before == 0) & ~np.isnan(after)).any():
        place = _place(series, int(zero.argmax()))
        raise Unanswerable("division_by_zero", f"pct_change divides by the zero at {place}. Use diff instead.")
    if series.extent[1] < 0:
        series = series.noting("negative_base", "pct_change met negative values, where a rise gives a negative change.")
    return _derived(series, (after - before) / before, 2 * series.resolution / (series.largest or 1))


def _with_gaps(series: Series, values: Floats) -> Floats:
    return np.where(np.isnan(series.values), np.nan, values) if series.gaps else values


def _center(series: Series, _: int) -> Series:
    standard = series.centered()
    return _derived(series, _with_gaps(series, standard.z * standard.scale), series.resolution)


def _standardize(series: Series, _: int) -> Series:
    standard = series.standardized(2, "standardize")
    z = standard.z * math.sqrt(1 - 1 / series.n)
    return _derived(series, _with_gaps(series, z), series.resolution / standard.scale)


def detrend(series: Series, _: int = 1) -> Series:
    """Less the least-squares line through the values at their own positions."""
    series.require(3, "detrend")
    standard = series.centered()
    time = Series(_with_gaps(series, np.arange(len(series.values), dtype=np.float64))).centered().z
    rest = standard.z
    for _pass in range(2):  # the second removes the rounding of the first slope
        rest = rest - time * (time @ rest / series.n)
    # A line built by repeated addition drifts by more than one rounding.
    drift = math.sqrt(series.n) * PRECISION * standard.scale
    return _derived(series, _with_gaps(series, rest * standard.scale), 2 * series.resolution + drift)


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
    "center": _center,
    "standardize": _standardize,
    "abs": _abs,
    "square": _square,
    "detrend": detrend,
    "rolling_sum": _rolling_sum,
}
TRANSFORM_PATTERN = (
    r"^(log|center|standardize|abs|square|detrend|(diff|pct_change)(:[1-9][0-9]{0,8})?|rolling_sum:[1-9][0-9]{0,8})$"
)


def apply(series: Series, step: str) -> Series:
    """One transform, spelled as in a request. The result may have gaps at its ends."""
    checkpoint()
    name, _, argument = step.partition(":")
    span = int(argument or 1)
    if name in ("diff", "pct_change", "rolling_sum") and len(series.values) < span + (name != "rolling_sum"):
        raise Unanswerable("too_short", f"{step} leaves nothing of {len(series.values)} values. Send a longer series.")
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        changed = TRANSFORMS[name](series, span)
    if not changed.n:
        raise Unanswerable("no_values", f"The gaps leave no values after {step}. Use missing=drop to close them.")
    if math.isinf(changed.largest):
        raise Unanswerable("out_of_range", f"{step} gives a number too large for float64. Rescale the series.")
    return replace(changed, transform=(*series.transform, step))


def _transform_regressors(series: Series, step: str) -> dict[str, Floats]:
    columns = {}
    for name, column in series.regressors.items():
        try:
            changed = apply(Series(column, series.time), step)
        except Unanswerable as error:
            raise Unanswerable(error.code, f"Regressor {quoted(name)}: {error.detail}") from None
        # A regressor carries no record of its rounding, so one that is left constant is made exactly so.
        level = changed.extent[2] if changed.largest > changed.resolution else 0.0
        columns[name] = changed.values * 0 + level if changed.is_constant else changed.values
    return columns


def _complete_rows(series: Series) -> Series:
    """A row that lacks a regressor is a gap."""
    absent = np.logical_or.reduce([np.isnan(column) for column in series.regressors.values()])
    return replace(series, values=np.where(absent, np.nan, series.values)) if absent.any() else series


def _settle_gaps(series: Series, missing: Missing) -> Series:
    series = series.trimmed()
    if not series.gaps or missing == "keep":
        return series
    absent = np.isnan(series.values)
    if missing == "error":
        place = _place(series, int(absent.argmax()))
        raise Unanswerable(
            "missing_values", f"The series has {series.gaps} missing values, the first at {place}. Use missing=keep."
        )
    return replace(series.take(~absent), dropped=series.dropped + series.gaps)


def prepare(
    series: Series, steps: Sequence[str] = (), missing: Missing = "keep", transform_regressors: bool = False
) -> Series:
    """Trim the ends, treat the gaps as `missing` says, and apply the transforms in order."""
    length = len(series.values)
    series = _settle_gaps(series, missing)
    if trimmed := length - len(series.values) - series.dropped:
        series = series.noting("ends_trimmed", f"Missing values at the ends were left out: {trimmed}.")
    for step in steps:
        changed = apply(series, step)
        if transform_regressors:
            changed = replace(changed, regressors=_transform_regressors(series, step))
        series = changed.trimmed()
    if series.regressors:
        series = _settle_gaps(_complete_rows(series), missing)
        if steps and not transform_regressors:
            message = "The transforms were applied to the response only; transform_regressors=true applies them to all."
            series = series.noting("regressors_not_transformed", message)
    if series.dropped:
        message = f"Missing values dropped: {series.dropped}. Values on either side of one now count as neighbours."
        return series.noting("gaps_dropped", message)
    if series.gaps:
        return series.noting("gaps_kept", f"Missing values kept in place as gaps: {series.gaps}. None was filled in.")
    return series


@result
class Transformed(Analysis):
    """The series as it was read, after its transforms."""

    series: GappedArray
    """The values, oldest first, with null at gaps."""
    time: Times | None
    """The time of each value, where the request had times."""


def transformed(series: Series) -> Transformed:
    return Transformed(series.data, series.notes, series.values, series.time)
