"""Parquet and Arrow IPC, read by polars once their sizes have been checked."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import numpy as np
import polars as pl

from service.domain.deadline import checkpoint, reserve
from service.errors import Unanswerable
from service.settings import Limits
from service.tables.formats.columnar_guard import ARROW_FILE, PARQUET, checked_size
from service.tables.table import SAMPLED, Column, Loaded, Table, in_memory
from service.tables.times.stamps import NO_OFFSET, Stamps

_MINUTE = 60_000_000
# The years 1 to 9999, in microseconds since 1970.
_EARLIEST, _LATEST = np.array(["0001-01-01", "9999-12-31"], "datetime64[us]").view(np.int64)
# As polars has it, as a float or a time, and again in time order.
_BYTES_A_CELL = 48
_FEW_CELLS = 50_000  # are all decoded sooner than a second query starts
_ENGINE: Final = "in-memory"  # the streaming one takes ten times as long to start
_PANDAS_INDEX = "__index_level_0__"


def _times(series: pl.Series) -> Column:
    zone = series.dtype.time_zone if isinstance(series.dtype, pl.Datetime) else None
    series = series.cast(pl.Datetime("us", zone))
    instants = (series.drop_nulls() if series.has_nulls() else series).to_numpy().view(np.int64)
    if len(instants) and (instants.min() < _EARLIEST or instants.max() > _LATEST):
        raise Unanswerable("bad_time", "A column of times goes outside the years 1 to 9999. Check its unit.")
    if series.has_nulls():
        return series.dt.to_string()
    if zone in (None, "UTC"):
        return Stamps(instants, np.full(len(series), 0 if zone else NO_OFFSET, np.int16))
    local = series.dt.replace_time_zone(None).to_physical().to_numpy()
    return Stamps(local, ((local - instants) // _MINUTE).astype(np.int16))


def _column(series: pl.Series, limits: Limits) -> Column:
    checkpoint()
    if series.dtype.is_numeric():
        return series.cast(pl.Float64).to_numpy()
    if series.dtype in (pl.Date, pl.Datetime):
        return _times(series)
    if series.dtype == pl.Duration:
        return series.dt.total_seconds(fractional=True).to_numpy()
    # Cells that repeat a text share it until they are worked on.
    text = series.cast(pl.String)
    limits.require("max_body_bytes", int(text.str.len_bytes().cast(pl.Int64).sum()), "bytes of text in a column")
    return text


def _place(position: int) -> str:
    return f"row {position + 1}"


def _decoded(frame: pl.DataFrame | pl.LazyFrame, names: list[str]) -> pl.DataFrame:
    """A frame that has at least these columns."""
    if isinstance(frame, pl.DataFrame):
        return frame
    return frame.select(pl.selectors.by_name(names)).collect(engine=_ENGINE)


def read_columnar(data: bytes, limits: Limits) -> Table:
    """The columns of plain values. Lists, records and bytes are left out."""
    size = checked_size(data, limits)
    height = size.rows
    reserve(len(data) + 2 * size.inflated)
    frame: pl.DataFrame | pl.LazyFrame
    if data.startswith(PARQUET):
        frame = pl.scan_parquet(io.BytesIO(data))
    else:
        frame = (pl.read_ipc if data.startswith(ARROW_FILE) else pl.read_ipc_stream)(io.BytesIO(data))
    names = [name for name, kind in frame.collect_schema().items() if not (kind.is_nested() or kind == pl.Binary)]
    if not names or not height:
        raise Unanswerable("no_values", "The table has no rows of plain values. Send a column of numbers.")
    if height * len(names) <= _FEW_CELLS:
        frame = _decoded(frame, names)

    def read(indexes: Sequence[int], values_per_row: int) -> Loaded:
        limits.require("max_values", height * values_per_row, "values")
        reserve(len(data) + 2 * size.inflated + _BYTES_A_CELL * height * len(indexes))
        found = _decoded(frame, [names[index] for index in indexes])
        return Loaded({index: _column(found[names[index]], limits) for index in indexes}, _place)

    head = _decoded(frame.head(SAMPLED), names)
    samples = {"" if name == _PANDAS_INDEX else name: _column(head[name], limits) for name in names}
    return replace(in_memory(samples, _place), reader=read)
