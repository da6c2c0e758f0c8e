"""The sheet of a fitted model."""

from collections.abc import Callable
from functools import partial
from typing import Any

from service.domain.modelling.fitting.reply import Fit
from service.domain.series.series import Series
from service.render.plots import panels
from service.render.plots.forecast import fan_panel
from service.render.plots.marks import Band, Line
from service.render.plots.panels import facts, name_of
from service.render.plots.sheet import Panel, Sheet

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
    history = result.history()
    is_as_fitted = history.transform == series.transform and len(history.values) == len(series.values)
    draw = partial(_fit_panel, result) if is_as_fitted else panels.series_panel
    return fan_panel(series, history, result.forecast, result.alpha, draw)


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
