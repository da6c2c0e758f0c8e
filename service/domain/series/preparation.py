"""From a series as it was read to the series that is analysed: missing values, then transforms."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from service.advice import Advice
from service.domain.columns import by_time
from service.domain.gate import gate
from service.domain.numerics.kernels import Floats
from service.domain.results import Analysis, Columns, GappedArray, Hidden, read_only, result, table
from service.domain.series.inverses import Rescaling
from service.domain.series.series import Series
from service.domain.series.timeline import Times
from service.domain.series.transforms import TransformName, apply, place_of
from service.errors import Unanswerable, quoted

Missing = Literal["keep", "drop", "error"]
NOTHING = np.empty(0)


def with_future(series: Series, future: Mapping[str, Floats]) -> Series:
    """A series that knows its regressors at the steps after its last row."""
    return replace(series, origin=replace(series.origin, future_regressors=future))


def _trimmed(series: Series) -> Series:
    """Without the gaps at its ends. The regressors of the rows after the last value become the first future ones."""
    trimmed = series.trimmed()
    if trimmed is series:
        return series
    lost, known = series.trailing_gaps, series.origin.future_regressors
    future = {
        name: np.concatenate((column[len(column) - lost :], known.get(name, NOTHING)))
        for name, column in series.regressors.items()
    }
    overhang = series.origin.overhang + lost
    return replace(trimmed, origin=replace(series.origin, overhang=overhang, future_regressors=future))


def _transform_regressor(series: Series, name: str, step: str) -> tuple[Floats, Floats]:
    """A regressor after one transform, and its future values."""
    column, future = series.regressors[name], series.origin.future_regressors.get(name, NOTHING)
    changed = apply(Series(column, series.time), step)
    values = changed.values
    if changed.is_constant:  # a regressor carries no record of its rounding, so it is made exactly constant
        level = changed.extent[2] if changed.largest > changed.resolution else 0.0
        values = np.where(np.isnan(values), np.nan, level)
    if not len(future):
        return values, NOTHING
    time = series.time.extended(len(future)) if series.time else None
    if step == "rate" and time is None:
        return values, NOTHING
    inverses = changed.origin.inverses
    if inverses and isinstance(inverses[0], Rescaling):  # its mean and slope are those of the past alone
        return values, inverses[0].forward(future, len(future))
    return values, apply(Series(np.concatenate((column, future)), time), step).values[-len(future) :]


def _transform_all(series: Series, step: str) -> Series:
    changed, past, future = apply(series, step), {}, {}
    if series.origin.is_rate:  # and so are the regressors
        return changed
    for name in series.regressors:
        try:
            past[name], future[name] = _transform_regressor(series, name, step)
        except Unanswerable as error:
            raise Unanswerable(error.code, f"Regressor {quoted(name)}: {error.detail}", advice=error.advice) from None
    return with_future(replace(changed, regressors=past), future)


def as_rate(series: Series, transform_regressors: bool) -> Series:
    """A counter's rate, to be resampled in its place: a bucket of the counter itself would blur a reset."""
    rate = _transform_all(series, "rate") if transform_regressors else apply(series, "rate")
    return replace(rate, transform=series.transform, origin=replace(series.origin, is_rate=True))


def _whole_rows(series: Series) -> Series:
    """A row that lacks a regressor is a gap."""
    absent = np.logical_or.reduce([np.isnan(column) for column in series.regressors.values()])
    return replace(series, values=np.where(absent, np.nan, series.values)) if absent.any() else series


def _settle_gaps(series: Series, missing: Missing) -> Series:
    if not series.gaps or missing == "keep":
        return series
    absent = np.isnan(series.values)
    if missing == "error":
        place = place_of(series, int(absent.argmax()))
        raise Unanswerable(
            "missing_values",
            f"The series has {series.gaps} missing values, the first at {place}.",
            advice=Advice("Keep them as gaps", {"missing": "keep"}),
        )
    # Changes that were taken before rows were dropped no longer add up to the values that were sent.
    origin = replace(series.origin, inverses=()) if series.origin.has_changes else series.origin
    return replace(series.take(~absent), dropped=series.dropped + series.gaps, origin=origin)


def _noting_gaps(series: Series) -> Series:
    if series.dropped:
        message = f"Missing values dropped: {series.dropped}. Values on either side of one now count as neighbours."
        return series.noting("gaps_dropped", message)
    if series.gaps:
        return series.noting("gaps_kept", f"Missing values kept in place as gaps: {series.gaps}. None was filled in.")
    return series


@gate
def prepare(
    series: Series,
    steps: Sequence[TransformName] = (),
    missing: Missing = "keep",
    transform_regressors: bool = False,
    whole_rows: bool = True,
) -> Series:
    """Trim the ends, treat the gaps as `missing` says, and apply the transforms in order.

    Without `whole_rows`, the series and each regressor keep their own gaps, if gaps are kept at all.
    """
    length = len(series.values)
    series = _trimmed(series)
    if lost := length - len(series.values):
        series = series.noting("ends_trimmed", f"Missing values at the ends were left out: {lost}.")
        series = replace(series, origin=replace(series.origin, overhang=0))  # a forecast starts at the last value
    series = _settle_gaps(series, missing)
    for step in steps:
        series = _transform_all(series, step) if transform_regressors else apply(series, step)
    if series.regressors and (whole_rows or missing != "keep"):
        series = _whole_rows(series)
    series = _settle_gaps(_trimmed(series), missing)
    if series.regressors and steps and not transform_regressors:
        message = "The transforms were applied to the response only."
        advice = Advice("Transform the regressors too", {"transform_regressors": True})
        series = series.noting("regressors_not_transformed", message, advice)
    return _noting_gaps(series)


@result
class Transformed(Analysis):
    """The series as it was read, after its transforms."""

    series: GappedArray
    """The values, oldest first, with null at gaps."""
    time: Times | None
    """The time of each value, where the request had times."""
    _series: Hidden[Series]

    @table("series")
    def series_table(self) -> Columns:
        return by_time(self._series, value=self.series)


def transformed(series: Series) -> Transformed:
    return Transformed(series.data, series.notes, read_only(series.values.view()), series.time, series)
