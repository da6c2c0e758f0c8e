"""One of a result's tables, as JSON rows, CSV, Parquet or Arrow."""

import io
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl

from service.domain.batch import SUMMARY, summary_row
from service.domain.deadline import checkpoint
from service.domain.results import Table, tables_of
from service.domain.series.timeline import Timeline
from service.render.json import times_to_json, to_json

# Where a spreadsheet could see a formula start: at the head of a text, or after what some locale splits cells on.
FORMULA = re.compile(r"(?:^|(?<=[;\t\n]))(?=[ \"]*[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=\s)")
MAY_HOLD_FORMULA = '^[\\s"=+\\-@\uff1d\uff0b\uff0d\uff20]|[;\t\r\n]'  # polars' patterns cannot look around
DTYPES = {bool: pl.Boolean(), int: pl.Int64(), float: pl.Float64(), str: pl.String()}
TIME_COLUMNS = ("time", "start", "peak", "end")


def _dtype(hint: Any) -> pl.DataType | None:
    """The column type for a field; None where only the values can tell, as for a time that is text or a number."""
    kinds = set(get_args(hint)) - {NoneType} if get_origin(hint) in (Union, UnionType) else {hint}
    if len(kinds) > 1:
        return None
    kind = kinds.pop()
    return DTYPES.get(type(get_args(kind)[0]) if get_origin(kind) is Literal else kind)


@cache
def _fields(row: type) -> dict[str, pl.DataType | None]:
    return {name: _dtype(hint) for name, hint in get_type_hints(row).items() if not name.startswith("_")}


def _without_rows(method: Callable[[Any], Table]) -> pl.DataFrame:
    """The columns of the rows that a table's method is declared to give."""
    row = get_args(get_type_hints(method)["return"])[0]
    return pl.DataFrame(schema={name: dtype or pl.Null() for name, dtype in _fields(row).items()})


def table_of(result: object, name: str | None) -> Table | pl.DataFrame:
    """The table of that name, or the first. Every analysis also has a summary, which is one row."""
    methods = tables_of(type(result))
    name = name or next(iter(methods), SUMMARY)
    if name not in methods:
        return [summary_row(result)]
    table = methods[name](result)
    return table if len(table) else _without_rows(methods[name])


def _column(name: str, values: Any, dtype: pl.DataType | None = None) -> pl.Series:
    """Times are spelled as in JSON, and a number that is not finite is null."""
    if isinstance(values, Timeline):
        if not values.is_calendar:
            return pl.Series(name, values.points)
        return pl.Series(name, [times_to_json(values)[2:-2].decode()]).str.split('","').explode().head(len(values))
    if isinstance(values, np.ndarray):
        if values.dtype.kind == "f" and np.isinf(values).any():
            values = np.where(np.isinf(values), np.nan, values)
        return pl.Series(name, values, nan_to_null=True)
    cells = (value.item() if isinstance(value, np.generic) else value for value in values)
    finite = [None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in cells]
    return pl.Series(name, finite, dtype, strict=False)


def to_frame(table: Table | pl.DataFrame) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame):
        return table
    if isinstance(table, Mapping):
        columns = []
        for name, values in table.items():  # a simulation can have 100,000
            checkpoint()
            columns.append(_column(name, values))
        return pl.DataFrame(columns)
    if isinstance(table[0], Mapping):
        return pl.DataFrame([_column(name, [row[name] for row in table]) for name in table[0]])
    fields = _fields(type(table[0])).items()  # type: ignore[arg-type]
    return pl.DataFrame([_column(name, [getattr(row, name) for row in table], dtype) for name, dtype in fields])


def _written(write: Callable[[io.BytesIO], object]) -> bytes:
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def to_rows(table: Table | pl.DataFrame) -> bytes:
    return to_json(table) if isinstance(table, Sequence) else _written(to_frame(table).write_json)


def _as_text(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    return FORMULA.sub("'", text.replace("\r", " "))


def _disarmed(column: pl.Series) -> pl.Series:
    if not (suspect := column.str.contains(MAY_HOLD_FORMULA)).any():
        return column
    return column.replace({text: _as_text(text) for text in column.filter(suspect).unique()})


def to_csv(table: Table | pl.DataFrame) -> bytes:
    frame = to_frame(table)
    for index, dtype in enumerate(frame.dtypes):
        if dtype == pl.String:
            frame.replace_column(index, _disarmed(frame.to_series(index)))
    frame.columns = list(map(_as_text, frame.columns))
    return _written(frame.write_csv)


def _with_real_times(frame: pl.DataFrame) -> pl.DataFrame:
    """Times as dates or timestamps, in the formats that have them. A column that mixes kinds of time stays text."""
    for name in TIME_COLUMNS:
        if frame.schema.get(name) != pl.String or not len(text := frame[name].drop_nulls()):
            continue
        if "T" not in text[0]:
            times = frame[name].str.to_date("%F", strict=False)
        elif text[0].endswith("Z"):
            times = frame[name].str.to_datetime("%FT%T%.fZ", time_unit="us", time_zone="UTC", strict=False)
        else:
            times = frame[name].str.to_datetime("%FT%T%.f", time_unit="us", strict=False)
        if times.count() == len(text):
            frame = frame.with_columns(times)
    return frame


def to_parquet(table: Table | pl.DataFrame) -> bytes:
    return _written(_with_real_times(to_frame(table)).write_parquet)


def to_arrow(table: Table | pl.DataFrame) -> bytes:
    """The IPC file format, with only the types that every Arrow library reads."""
    frame = _with_real_times(to_frame(table))
    return _written(lambda buffer: frame.write_ipc(buffer, compat_level=pl.CompatLevel.oldest()))
