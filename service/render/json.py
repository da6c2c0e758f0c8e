"""A result as JSON. Arrays go from NumPy to bytes without a Python object for each number."""

import io

import numpy as np
import orjson
import polars as pl
from pydantic import BaseModel

from service.domain.timeline import Timeline

FRACTIONS = {"s": "", "ms": "%.3f", "us": "%.6f"}


def time_column(time: Timeline) -> pl.Series:
    """Every time, spelled as `Timeline.label` spells one."""
    if not time.is_calendar:
        return pl.Series("time", time.points)
    unit = np.datetime_data(time.points.dtype)[0]
    if unit == "D":
        return pl.Series("time", time.points).cast(pl.String)
    # Dates and clock times both repeat, so each distinct one is formatted once.
    days = time.points.astype("datetime64[D]")
    clock = pl.Series((time.points - days).astype("timedelta64[ns]").view(np.int64)).cast(pl.Time)
    patterns = (pl.Series("time", days), "%Y-%m-%dT"), (clock, f"%H:%M:%S{FRACTIONS[unit]}{'Z' * time.utc}")
    date, rest = (
        column.replace_strict(distinct := column.unique(), distinct.dt.to_string(pattern))
        for column, pattern in patterns
    )
    return date + rest


def _times(time: Timeline) -> object:
    if not time.is_calendar:
        return np.ascontiguousarray(time.points)
    buffer = io.BytesIO()
    buffer.write(b"[")
    time_column(time).to_frame().write_csv(buffer, include_header=False, line_terminator=",", quote_style="always")
    buffer.seek(-1, io.SEEK_END)
    buffer.write(b"]")
    return orjson.Fragment(buffer.getvalue())


def _convert(value: object) -> object:
    if isinstance(value, Timeline):
        return _times(value)
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_none=True)
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


def to_json(value: object) -> bytes:
    """NaN and infinity become null, and fields whose names start with an underscore are left out."""
    return orjson.dumps(value, default=_convert, option=orjson.OPT_SERIALIZE_NUMPY)
