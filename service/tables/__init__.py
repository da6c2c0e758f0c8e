"""Bytes in, named columns and times out."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from service.domain.kernels import Floats
from service.domain.series import Series
from service.domain.timeline import Step, Timeline
from service.errors import Refusal, Unanswerable, Unreadable, listed
from service.settings import Limits

Table = pl.DataFrame


def read_table(data: bytes, limits: Limits, sheet: str | None = None) -> Table:
    try:
        return pl.read_csv(data, comment_prefix="#", try_parse_dates=True, null_values=["NA", "null"])
    except pl.exceptions.PolarsError:
        raise Unreadable("unreadable_table", "The body is not a table.") from None


def _timed(values: Floats, time: pl.Series | None, regressors: Mapping[str, Floats], name: str | None) -> Series:
    if time is None:
        return Series(values, None, regressors, name)
    points = time.to_numpy()
    step = Step(1, "trading_day" if points.dtype.kind == "M" else "number")
    return Series(values, Timeline(points, step), regressors, name, time.name or None).take(np.argsort(points))


def _floats(column: pl.Series) -> Floats:
    return column.cast(pl.Float64).to_numpy()


def select(
    table: Table, limits: Limits, column: str | None, time_column: str | None, regressors: Sequence[str]
) -> Series:
    names = [c.name for c in table if c.dtype.is_numeric() and c.name not in regressors]
    if column not in names and (column or len(names) != 1):
        raise Unanswerable("column_required", f"Name one with column: {listed(names)}.")
    name = column or names[0]
    time = next((c for c in table if c.dtype.is_temporal()), None)
    return _timed(_floats(table[name]), time, {r: _floats(table[r]) for r in regressors}, name)


def select_many(
    table: Table, limits: Limits, columns: Sequence[str] | None, time_column: str | None, regressors: Sequence[str]
) -> dict[str, Series | Refusal]:
    names = columns or [c.name for c in table if c.dtype.is_numeric() and c.name not in regressors]
    return {name: select(table, limits, name, time_column, regressors) for name in names}


def from_arrays(
    values: Mapping[str | None, Floats],
    time: list[object] | Floats | None,
    regressors: Mapping[str, Floats],
    limits: Limits,
) -> dict[str | None, Series]:
    times = None if time is None else pl.Series(time)
    if times is not None and times.dtype == pl.String:
        times = times.str.to_datetime()
    return {name: _timed(column, times, regressors, name) for name, column in values.items()}
