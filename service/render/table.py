"""A result's main table, as JSON rows or CSV."""

import csv
import io
import math
import re
from typing import Any

import numpy as np
import polars as pl

from service.domain.batch import summary_row
from service.domain.numerics.kernels import Floats
from service.domain.processes.simulation import Simulation
from service.domain.series.preparation import Transformed
from service.domain.series.timeline import Timeline
from service.render.json import times_to_json, to_json

# Where a spreadsheet could see a formula start: at the head of a text, or after what some locale splits cells on.
FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[ \"]*[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=\s)")


def _numbered(single: str, several: str, paths: Floats) -> dict[str, Floats]:
    names = [single] if len(paths) == 1 else [f"{several}_{number}" for number in range(1, len(paths) + 1)]
    return dict(zip(names, paths, strict=True))


def _times(time: Timeline) -> pl.Series:
    if not time.is_calendar:
        return pl.Series("time", time.points)
    return pl.Series("time", [times_to_json(time)[2:-2].decode()]).str.split('","').explode()


def _by_time(result: Simulation | Transformed) -> pl.DataFrame:
    """A row for each time: long, and made of numbers and times only."""
    if isinstance(result, Transformed):
        time = _times(result.time) if result.time else pl.Series("t", np.arange(1, len(result.series) + 1))
        return pl.DataFrame([time, pl.Series("value", result.series, nan_to_null=True)])
    columns = {"t": np.arange(1, result.n + 1), **_numbered("value", "path", result.paths)}
    if result.innovations is not None:
        columns |= _numbered("innovation", "innovation", result.innovations)
    return pl.DataFrame(columns)


def _rows(result: Any) -> list[Any]:
    return result.rows if hasattr(result, "rows") else [summary_row(result)]


def to_rows(result: object) -> bytes:
    if not isinstance(result, Simulation | Transformed):
        return to_json(_rows(result))
    buffer = io.BytesIO()
    _by_time(result).write_json(buffer)
    return buffer.getvalue()


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return FORMULA.sub("'", value.replace("\r", " ")) if isinstance(value, str) else value


def to_csv(result: object) -> bytes:
    if isinstance(result, Simulation | Transformed):
        buffer = io.BytesIO()
        _by_time(result).write_csv(buffer)
        return buffer.getvalue()
    rows = [row if isinstance(row, dict) else vars(row) for row in _rows(result)]
    text = io.StringIO()
    lines = (*rows[:1], *(row.values() for row in rows))
    csv.writer(text, lineterminator="\n").writerows(map(_cell, line) for line in lines)
    return text.getvalue().encode()
