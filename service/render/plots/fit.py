"""The sheet of a fitted model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from service.domain.modelling.fit import Fit
from service.domain.series.series import Series
from service.render.plots import panels
from service.render.plots.marks import Band, Line
from service.render.plots.panels import column, facts, name_of
from service.render.plots.sheet import Panel, Sheet

HISTORY_A_STEP, LEAST_HISTORY = 10, 400  # values shown before a forecast


def _forecast_panel(result: Fit, series: Series) -> Panel:
    length, horizon = len(series.values), len(result.forecast)
    shown = min(max(LEAST_HISTORY, HISTORY_A_STEP * horizon), length) if horizon else length
    future = series.time and series.time.future(horizon)
    if horizon and not future:  # the coming times are unknown, so the axis counts steps
        series = Series(series.values, column=series.column, unit=series.unit, transform=series.transform)
    panel = panels.series_panel(series)
    x, values = panel.marks[0].x[-shown:], series.values[-shown:]
    panel.title += f", last {shown:,} steps" * (shown < length)
    panel.marks = [Line(x, values, label="observed")]
    if result.residuals is not None and shown <= 2000:  # in a longer series the two lines would only hide each other
        fitted = values - result.residuals[-shown:]
        panel.marks.insert(0, Line(x, fitted, colour="muted", width=1.2, opacity=0.7, label="one-step fit"))
    if horizon:
        ahead = np.append(x[-1], panels.positions(future, panel.axis) if future else length + panels.steps(horizon))
        mean, lower, upper = (np.append(values[-1], column(result.forecast, end)) for end in ("mean", "lower", "upper"))
        panel.marks += [
            Line(ahead, mean, colour="accent", width=2, label="forecast"),
            Band(ahead, lower, upper, colour="accent", label=f"{panels.coverage(result.alpha)} interval"),
        ]
    return panel


def fit(result: Fit, series: Series) -> Sheet:
    checks = [] if result.residuals is None else [panels.residual_panel(series, result.residuals)]
    if result.ljung_box:
        checks.append(panels.p_value_panel(result.ljung_box, "Ljung-Box p-value"))
    estimates = [*(f"{row.name} = {row.estimate:.4g}" for row in result.rows), f"sigma = {result.sigma:.4g}"]
    title = f"{panels.capitalized(result.name)} fitted to {name_of(series)}"
    return Sheet(title, facts(series), ", ".join(estimates), [[_forecast_panel(result, series)], checks])


SHEETS: dict[type, Callable[[Any, Series], Sheet]] = {Fit: fit}
