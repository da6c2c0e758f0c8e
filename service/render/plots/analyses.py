"""The sheet of each analysis of a series."""

from collections.abc import Callable
from typing import Any

import numpy as np

from service.domain.analyses.acf import Acf
from service.domain.analyses.durbin_watson import DurbinWatson
from service.domain.analyses.pairs.ccf import Ccf
from service.domain.analyses.pairs.cointegration import Cointegration
from service.domain.analyses.portmanteau import Portmanteau
from service.domain.analyses.regression import Regression
from service.domain.analyses.spectrum import Spectrum
from service.domain.analyses.unit_roots.stationarity import Stationarity
from service.domain.analyses.volatility import Volatility
from service.domain.series.series import Series
from service.domain.series.timeline import Timeline
from service.render.plots import panels
from service.render.plots.marks import NOTHING, Band, Callouts, Line, Mark, Stems
from service.render.plots.panels import column, facts, name_of
from service.render.plots.sheet import Axis, Panel, Sheet


def time_plot(_: object, series: Series) -> Sheet:
    return Sheet(f"Time plot of {name_of(series)}", facts(series), "", [[panels.series_panel(series)]])


def acf(result: Acf, series: Series) -> Sheet:
    rows = [[panel] for panel in panels.acf_panels(result)]
    return Sheet(f"Autocorrelation of {name_of(series)}", facts(series), "", rows)


def ljung_box(result: Portmanteau, series: Series) -> Sheet:
    title = f"{result.method.title().replace('_', '-')} test of {name_of(series)}"
    return Sheet(title, facts(series), result.conclusion, [[panels.p_value_panel(result, "p-value")]])


def durbin_watson(result: DurbinWatson, series: Series) -> Sheet:
    residuals = result._residuals.values
    rows = [[panels.residual_panel(series, residuals), panels.lag_panel(residuals, result.rho)]]
    verdict = f"D = {result.statistic:.3g}. {result.conclusion}"
    return Sheet(f"Durbin-Watson test of {name_of(series)}", facts(series), verdict, rows)


def regression(result: Regression, series: Series) -> Sheet:
    # With AR(1) errors the residuals are innovations, which rho does not describe.
    checks = [panels.lag_panel(result.residuals, result.rho if result.errors == "iid" else None)]
    if result.ljung_box:
        checks.append(panels.p_value_panel(result.ljung_box, "Ljung-Box p-value"))
    verdict = f"R² = {result.r_squared:.3g}. {result.durbin_watson.conclusion if result.durbin_watson else ''}"
    title = f"Regression of {name_of(series)}"
    if result.errors == "ar1":
        title += " with AR(1) errors"
    return Sheet(title, facts(series), verdict, [[panels.residual_panel(series, result.residuals)], checks])


def stationarity(result: Stationarity, series: Series) -> Sheet:
    panel = panels.series_panel(series)
    ends: list[Any] = [end for row in result.rows for end in (row.start, row.end, row.end)]
    dated = panel.axis.origin is not None
    points = np.array([end.removesuffix("Z") for end in ends], "datetime64[us]") if dated else np.array(ends)
    x = panels.positions(Timeline(points, None), panel.axis)
    apart = np.array([1, 1, np.nan])
    means, spreads = (np.outer(column(result.rows, name), apart).ravel() for name in ("mean", "variance"))
    spreads = 2 * np.sqrt(spreads)
    panel.marks += [
        Band(x, means - spreads, means + spreads, colour="accent", label="± 2 standard deviations"),
        Line(x, means, colour="accent", width=2.2, label="segment mean"),
    ]
    tests = f"ADF {result.adf.statistic:.3g} · KPSS {result.kpss.statistic:.3g}"
    return Sheet(f"Stationarity of {name_of(series)}", f"{facts(series)} · {tests}", result.conclusion, [[panel]])


def volatility(result: Volatility, series: Series) -> Sheet:
    rows = [[panels.series_panel(series)], panels.size_panels(result)]
    return Sheet(f"Volatility of {name_of(series)}", facts(series), result.arch_lm.conclusion, rows)


def spectrum(result: Spectrum, series: Series) -> Sheet:
    rows = [[panels.periodogram_panel(result, series, "Power", result.rows)]]
    return Sheet(f"Periodogram of {name_of(series)}", facts(series), result.whiteness.conclusion, rows)


def _pair_panel(series: Series) -> Panel:
    """Both series on one scale, since their units have nothing to do with each other."""
    axis, x = panels.time_axis(series)
    ((name, values),) = series.regressors.items()
    other = Series(values, column=name)
    own, others = (np.where(np.isnan(side.values), np.nan, side.centered().z) for side in (series, other))
    marks: list[Mark] = [
        Line(x, others, colour="accent", opacity=0.7, label=name_of(other), dotted=True),
        Line(x, own, label=name_of(series, "series"), dotted=True),
    ]
    return Panel("Standardized values", axis, marks)


def ccf(result: Ccf, series: Series) -> Sheet:
    lags, heights, band = (column(result.rows, name) for name in ("lag", "ccf", "band"))
    marks: list[Mark] = [
        Band(lags, -band, band, colour="muted", label=f"{panels.coverage(result.alpha)} band"),
        panels.level(0),
        Stems(lags, heights),
    ]
    if result.reject and result.robust.reject:
        peak = np.array([[result.peak_lag], [result.peak_ccf]])
        marks.append(Callouts(peak[0], peak[1], [f"lag {result.peak_lag}"], colour="accent", label="peak"))
    other = name_of(Series(NOTHING, column=result.other))
    axis = Axis(f"Lag, positive where {other} leads", whole=True)
    correlations = Panel("Cross-correlation, prewhitened" if result.prewhiten else "Cross-correlation", axis, marks)
    title = f"Cross-correlation of {name_of(series)} with {other}"
    return Sheet(title, facts(series), result.conclusion, [[correlations], [_pair_panel(series)]])


def cointegration(result: Cointegration, series: Series) -> Sheet:
    columns, panel = result.residual_table(), panels.series_panel(series)
    x = panel.marks[0].x
    panel.marks = [
        Line(x, columns["fitted"], colour="accent", opacity=0.8, label="long-run relation"),
        Line(x, series.values, label="observed", dotted=True),
    ]
    rows = [[panel], [panels.residual_panel(series, columns["residual"])]]
    return Sheet(f"Cointegration of {name_of(series)}", facts(series), result.conclusion, rows)


SHEETS: dict[type, Callable[[Any, Series], Sheet]] = {
    Acf: acf,
    Portmanteau: ljung_box,
    DurbinWatson: durbin_watson,
    Regression: regression,
    Stationarity: stationarity,
    Volatility: volatility,
    Spectrum: spectrum,
    Ccf: ccf,
    Cointegration: cointegration,
}
