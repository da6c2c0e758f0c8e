"""The sheet of a fitted model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from service.domain.modelling.fitting.reply import Fit
from service.domain.modelling.prediction import future_times
from service.domain.series.series import Series
from service.render.plots import panels
from service.render.plots.marks import Band, Line
from service.render.plots.panels import column, facts, name_of
from service.render.plots.sheet import Panel, Sheet

HISTORY_A_STEP, LEAST_HISTORY = 10, 400  # values shown before a forecast
MOST_WITH_FIT = 2000  # in a longer series the two lines would only hide each other
MOST_ESTIMATES = 12


def _fit_panel(result: Fit, series: Series) -> Panel:
    panel = panels.series_panel(series)
    x = panel.marks[0].x
    panel.marks = [Line(x, series.values, label="observed")]
    if len(x) <= MOST_WITH_FIT:
        fitted = series.values - result._fitted.residuals
        panel.marks.insert(0, Line(x, fitted, colour="muted", width=1.2, opacity=0.7, label="one-step fit"))
    return panel


def _forecast_panel(result: Fit, series: Series) -> Panel:
    """After the history in the forecast's own units."""
    horizon, history = len(result.forecast), result.history()
    future = future_times(series, horizon)
    if not future:  # the coming times are unknown, so the axis counts steps
        history = replace(history, time=None)
    panel = _fit_panel(result, history) if history.transform == series.transform else panels.series_panel(history)
    length, last = len(history.values), panel.marks[-1]
    shown = max(LEAST_HISTORY, HISTORY_A_STEP * horizon)
    if shown < length:
        panel.title += f", last {shown:,} steps"
        panel.marks = [
            replace(mark, x=mark.x[-shown:], y=mark.y[-shown:]) for mark in panel.marks if isinstance(mark, Line)
        ]
    ahead = np.append(last.x[-1], panels.positions(future, panel.axis) if future else length + panels.steps(horizon))
    mean, lower, upper = (
        np.append(history.values[-1], column(result.forecast, end)) for end in ("mean", "lower", "upper")
    )
    panel.marks += [
        Line(ahead, mean, colour="accent", width=2, label="forecast"),
        Band(ahead, lower, upper, colour="accent", label=f"{panels.coverage(result.alpha)} interval"),
    ]
    return panel


def _residual_panel(result: Fit, series: Series) -> Panel:
    columns = result.residual_table()
    panel = panels.residual_panel(series, columns["residual"])
    if result.noise != "gaussian":
        reach = 2 * columns["conditional_std_dev"]
        panel.marks.append(Band(panel.marks[-1].x, -reach, reach, colour="accent", label="± 2 standard deviations"))
    return panel


def fit(result: Fit, series: Series) -> Sheet:
    checks = [_residual_panel(result, series)]
    if result.ljung_box:
        checks.append(panels.p_value_panel(result.ljung_box, "Ljung-Box p-value"))
    estimates = [f"{row.name} = {row.estimate:.4g}" for row in result.rows[:MOST_ESTIMATES]]
    if len(result.rows) > MOST_ESTIMATES:
        estimates.append("…")
    title = f"{panels.capitalized(result.name)} fitted to {name_of(series)}"
    first = _forecast_panel(result, series) if result.forecast else _fit_panel(result, series)
    return Sheet(title, facts(series), ", ".join([*estimates, f"sigma = {result.sigma:.4g}"]), [[first], checks])


SHEETS: dict[type, Callable[[Any, Series], Sheet]] = {Fit: fit}
