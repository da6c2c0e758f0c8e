"""Series sent as JSON arrays, whose times are read and laid out as a table's are."""

from collections.abc import Mapping

import numpy as np

from service.domain.numerics.kernels import Floats
from service.domain.series.series import Series
from service.errors import Unanswerable
from service.settings import Limits
from service.tables.table import column_of, joined
from service.tables.times.column import RowTimes, read_times
from service.tables.times.grid import make_grid
from service.tables.values.numbers import Locale

_PIECE = 50_000


def _times(time: list[object] | Floats) -> RowTimes:
    pieces = range(0, len(time), _PIECE)
    column = joined([column_of(time[at : at + _PIECE]) for at in pieces]) if isinstance(time, list) else time
    try:
        times = read_times(column, "time", lambda position: f"position {position}", Locale())
    except Unanswerable as refusal:
        raise Unanswerable(refusal.code, refusal.detail, "/time") from None
    if times.absent is not None and times.absent.any():
        position = int(times.absent.argmax())
        detail = f"In time, position {position} is missing. Give every value a time."
        raise Unanswerable("bad_time", detail, f"/time/{position}")
    return times


def from_arrays(
    values: Mapping[str | None, Floats],
    time: list[object] | Floats | None,
    regressors: Mapping[str, Floats],
    limits: Limits,
) -> dict[str | None, Series]:
    """Series by name, from arrays of one length with NaN at gaps."""
    limits.require("max_batch_series", len(values), "series")
    limits.require("max_values", sum(map(len, (*values.values(), *regressors.values()))), "values")
    regressors = {name: np.ascontiguousarray(column) for name, column in regressors.items()}
    series = {name: Series(np.ascontiguousarray(column), None, regressors, name) for name, column in values.items()}
    if time is None or not len(time):
        return series
    grid = make_grid(_times(time), limits)
    arrays = len(values) + len(regressors)
    limits.require("max_values", len(grid.timeline) * arrays, "values, counting a gap for each absent time")
    return {name: grid.series(unplaced) for name, unplaced in series.items()}
