"""The sheet of a series' events."""

from collections.abc import Callable
from typing import Any

import numpy as np

from service.domain.modelling.decomposition.event import LASTING
from service.domain.modelling.decomposition.report import Events
from service.domain.series.series import Series
from service.render.plots import panels
from service.render.plots.marks import Band, Callouts, Dots, Line, Mark
from service.render.plots.sheet import Sheet


def events_sheet(result: Events, series: Series) -> Sheet:
    """The values in their band, with each event named at its peak and each run of bad values drawn over."""
    series, events, band = result._series, result._decomposition.events, result.band_table()
    panel = panels.series_panel(series)
    x, values, expected = panel.marks[0].x, series.values, band["expected"]
    # Across a long gap the band can dwarf the values.
    lower, upper = (np.where(np.isnan(values), np.nan, band[side]) for side in ("lower", "upper"))
    marks: list[Mark] = [Band(x, lower, upper, colour="muted", label="expected range"), *panel.marks]
    runs = np.full(len(values), np.nan)
    for event in events:
        if event.kind not in LASTING:
            runs[event.start : event.stop] = values[event.start : event.stop]
    if not np.isnan(runs).all():
        marks.append(Line(x, runs, colour="accent", width=1.8))
    if events:
        peaks = [event.peak for event in events]
        heights = np.where(np.isnan(values[peaks]), expected[peaks], values[peaks])
        names = [event.kind.replace("_", " ") for event in events]
        marks.append(Callouts(x[peaks], heights, names, colour="accent", label="event"))
    if result.latest.anomalous:
        marks.append(Dots(x[-1:], values[-1:], diameter=11, hollow=True, colour="third", label="newest value, unusual"))
    panel.marks = marks
    return Sheet(f"Events in {panels.name_of(series)}", panels.facts(series), result.summary, [[panel]])


SHEETS: dict[type, Callable[[Any, Series], Sheet]] = {Events: events_sheet}
