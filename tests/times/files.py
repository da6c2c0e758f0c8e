"""Small files with given times, as the reader sees them."""

import numpy as np
import pandas as pd

from service.settings import Limits
from service.tables import read_table, select

LIMITS = Limits()


def read(body, column=None):
    return select(read_table(body.encode() if isinstance(body, str) else body, LIMITS), LIMITS, column, None, ())


def on(times, header="time", delimiter=","):
    """The series whose values are the rows' positions and a half."""
    return read(f"{header}{delimiter}v\n" + "".join(f"{time}{delimiter}{at}.5\n" for at, time in enumerate(times)), "v")


def in_file_order(series):
    """Whether the values, gaps aside, are in the order in which `on` wrote them."""
    return bool((np.diff(series.values[~np.isnan(series.values)]) == 1).all())


def instants(timeline):
    return list(pd.DatetimeIndex(timeline.points.astype("datetime64[us]")))


def codes(series):
    return {note.code for note in series.notes}


def hours(days, *clocks):
    """Each of some times of day on each of some days."""
    return pd.DatetimeIndex([day + pd.Timedelta(f"{clock}:00") for day in days for clock in clocks])
