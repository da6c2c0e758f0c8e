"""The sheet of a forecast."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from service.domain.modelling.fitting.reply import ForecastRow
from service.domain.modelling.forecasting.reply import Forecast
from service.domain.modelling.prediction import future_times
from service.domain.series.series import Series
from service.render.plots import panels
from service.render.plots.marks import Band, Callouts, Line
from service.render.plots.sheet import Panel, Sheet

HISTORY_A_STEP, LEAST_HISTORY = 6, 200  # values shown before a forecast


def fan_panel(
    series: Series,
    history: Series,
    rows: Sequence[ForecastRow],
    alpha: float,
    draw: Callable[[Series], Panel] = panels.series_panel,
) -> Panel:
    """The end of `history`, which is `series` in the forecast's units, as `draw` shows it; then the forecast."""
    horizon, length = len(rows), len(history.values)
    future = future_times(series, horizon)
    panel = draw(history if future else replace(history, time=None))  # without coming times, the axis counts steps
    shown = max(LEAST_HISTORY, HISTORY_A_STEP * horizon)
    if shown < length:
        panel.title += f", last {shown:,} steps"
        panel.marks = [replace(mark, x=mark.x[-shown:], y=mark.y[-shown:]) for mark in panel.marks]
    coming = panels.positions(future, panel.axis) if future else length + panels.steps(horizon)
    ahead = np.append(panel.marks[-1].x[-1], coming)
    mean, lower, upper = (np.append(history.values[-1], panels.column(rows, end)) for end in ("mean", "lower", "upper"))
    panel.marks += [
        Band(ahead, lower, upper, colour="accent", label=f"{panels.coverage(alpha)} interval"),
        Line(ahead, mean, colour="accent", width=2 if horizon <= LEAST_HISTORY else 1.4, label="forecast"),
    ]
    return panel


def forecast(result: Forecast, series: Series) -> Sheet:
    panel = fan_panel(series, result._history, result.rows, result.alpha)
    if crossing := result.crossing:
        ahead = panel.marks[-1].x
        panel.marks.append(panels.level(crossing.threshold, "ink", "threshold"))
        if passage := crossing.mean:
            words = f"step {passage.step}" if passage.time is None else str(passage.time)
            panel.marks.append(Callouts(ahead[[passage.step]], np.array([crossing.threshold]), [words], colour="ink"))
    return Sheet(f"Forecast of {panels.name_of(series)}", panels.facts(series), result.summary, [[panel]])


SHEETS: dict[type, Callable[[Any, Series], Sheet]] = {Forecast: forecast}
