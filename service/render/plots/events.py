"""The sheet of a series' events."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from service.domain.modelling.decomposition.event import LASTING, Event
from service.domain.modelling.decomposition.report import Events
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Series
from service.render.plots import panels
from service.render.plots.marks import Band, Callouts, Dots, Line, Mark
from service.render.plots.sheet import Sheet


def event_marks(events: Sequence[Event], x: Floats, values: Floats) -> list[Mark]:
    """For a panel of these values at these places: each run of bad values drawn over, and each event named."""
    if not events:
        return []
    runs = np.full(len(values), np.nan)
    for event in events:
        if event.kind not in LASTING:
            runs[event.start : event.stop] = values[event.start : event.stop]
    # A gap is marked at the last value before it.
    peaks = [max(event.start - 1, 0) if event.kind == "gap" else event.peak for event in events]
    names = [event.kind.replace("_", " ") for event in events]
    return [
        Line(x, runs, colour="accent", width=1.8),
        Callouts(x[peaks], values[peaks], names, colour="accent", label="event"),
    ]


def events_sheet(result: Events, series: Series) -> Sheet:
    """The values in their band, with the events."""
    series, band = result._series, result.band_table()
    panel = panels.series_panel(series)
    x, values = panel.marks[0].x, series.values
    # Across a long gap the band can dwarf the values.
    lower, upper = (np.where(np.isnan(values), np.nan, band[side]) for side in ("lower", "upper"))
    marks: list[Mark] = [Band(x, lower, upper, colour="muted", label="expected range"), *panel.marks]
    marks += event_marks(result._decomposition.events, x, values)
    if result.latest.anomalous:
        marks.append(Dots(x[-1:], values[-1:], diameter=11, hollow=True, colour="third", label="newest value, unusual"))
    panel.marks = marks
    return Sheet(f"Events in {panels.name_of(series)}", panels.facts(series), result.summary, [[panel]])


SHEETS: dict[type, Callable[[Any, Series], Sheet]] = {Events: events_sheet}
