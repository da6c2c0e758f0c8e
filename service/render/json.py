"""A result as JSON. Arrays go from NumPy to bytes without a Python object for each number."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from types import MappingProxyType

import numpy as np
import orjson
from pydantic import BaseModel

from service.domain.series.timeline import Timeline

LAST_YEAR = np.datetime64("9999-01-01")
# orjson keeps Python's lock for about 30 ms a million numbers, so an array longer than this is written in parts.
LONGEST_AT_ONCE = 1 << 20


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


def _is_long(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.size > LONGEST_AT_ONCE
    return is_dataclass(value) and any(map(_is_long, vars(value).values()))


def _parts(value: object) -> Iterator[bytes]:
    if not _is_long(value):
        yield to_json(value)
    elif isinstance(value, np.ndarray):
        items = LONGEST_AT_ONCE // value[0].size
        for start in range(0, len(value), max(items, 1)):
            yield b"," if start else b"["
            if items:
                yield to_json(value[start : start + items])[1:-1]
            else:  # one row is itself too long
                yield from _parts(value[start])
        yield b"]"
    else:
        shown = (name for name in vars(value) if not name.startswith("_"))
        for number, name in enumerate(shown):
            yield (b"," if number else b"{") + to_json(name) + b":"
            yield from _parts(getattr(value, name))
        yield b"}"


def long_to_json(result: object) -> bytes:
    """As `to_json`, letting other threads run between the parts of any very long array."""
    return b"".join(_parts(result))
