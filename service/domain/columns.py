"""The shape that every table over time has."""

import numpy as np

from service.domain.numerics.kernels import Floats
from service.domain.results import Columns
from service.domain.series.series import Series


def by_time(series: Series, **columns: Floats) -> Columns:
    """A table with a row for each position of a series, led by its `time`, or without times by `t` from 1."""
    if series.time is None:
        return {"t": np.arange(1, len(series.values) + 1), **columns}
    return {"time": series.time, **columns}
