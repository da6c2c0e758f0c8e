"""A result as JSON. Arrays go from NumPy to bytes without a Python object for each number."""

from types import MappingProxyType

import numpy as np
import orjson
from pydantic import BaseModel

from service.domain.series.timeline import Timeline

LAST_YEAR = np.datetime64("9999-01-01")


def times_to_json(time: Timeline) -> bytes:
    """Every time, spelled as `Timeline.label` spells one."""
    # From an array, orjson gives a date a clock time, and cannot reach the last day of 9999.
    as_objects = time.is_calendar and (time.points.dtype == "datetime64[D]" or time.points.max() >= LAST_YEAR)
    options = orjson.OPT_SERIALIZE_NUMPY | (orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z) * time.utc
    return orjson.dumps(time.points.tolist() if as_objects else np.ascontiguousarray(time.points), option=options)


def _convert(value: object) -> object:
    if isinstance(value, Timeline):
        return orjson.Fragment(times_to_json(value))
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_none=True)
    if isinstance(value, MappingProxyType):
        return dict(value)
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


def to_json(value: object) -> bytes:
    """NaN and infinity become null, and fields whose names start with an underscore are left out."""
    return orjson.dumps(value, default=_convert, option=orjson.OPT_SERIALIZE_NUMPY)
