"""The sheet of each analysis of a series."""

from collections.abc import Callable
from typing import Any

import numpy as np

from service.domain.analyses.acf import Acf
from service.domain.analyses.durbin_watson import DurbinWatson
from service.domain.analyses.portmanteau import Portmanteau
from service.domain.analyses.regression import Regression
from service.domain.analyses.spectrum import Spectrum
from service.domain.analyses.stationarity import Stationarity
from service.domain.analyses.volatility import Volatility
from service.domain.series.preparation import Transformed
from service.domain.series.series import Series
from service.domain.series.timeline import Timeline
from service.render.plots import panels
from service.render.plots.marks import Band, Line
from service.render.plots.panels import column, facts, name_of
from service.render.plots.sheet import Sheet


def transformed(_: Transformed, series: Series) -> Sheet:
    return Sheet(f"Time plot of {name_of(series)}", facts(series), "", [[panels.series_panel(series)]])


def acf(result: Acf, series: Series) -> Sheet:
    rows = [[panel] for panel in panels.acf_panels(result)]
    return Sheet(f"Autocorrelation of {name_of(series)}", facts(series), "", rows)


def ljung_box(result: Portmanteau, series: Series) -> Sheet:
    title = f"{result.method.title().replace('_', '-')} test of {name_of(series)}"
    return Sheet(title, facts(series), result.conclusion, [[panels.p_value_panel(result, "p-value")]])


def durbin_watson(result: DurbinWatson, series: Series) -> Sheet:
    rows = [[panels.residual_panel(series, result._residuals), panels.lag_panel(result._residuals, result.rho)]]
    verdict = f"D = {result.statistic:.3g}. {result.conclusion}"
    return Sheet(f"Durbin-Watson test of {name_of(series)}", facts(series), verdict, rows)


def regression(result: Regression, series: Series) -> Sheet:
    # With AR(1) errors the residuals are innovations, which rho does not describe.
    checks = [panels.lag_panel(result.residuals, result.rho if result.errors == "iid" else None)]
    if result.ljung_box:
        checks.append(panels.p_value_panel(result.ljung_box, "Ljung-Box p-value"))
    verdict = f"R² = {result.r_squared:.3g}. {result.durbin_watson.conclusion if result.durbin_watson else ''}"
    title = f"Regression of {name_of(series)}" + " with AR(1) errors" * (result.errors == "ar1")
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
    rows = [[panels.periodogram_panel(result, series, "Power")]]
    return Sheet(f"Periodogram of {name_of(series)}", facts(series), result.whiteness.conclusion, rows)


SHEETS: dict[type, Callable[[Any, Series], Sheet]] = {
    Transformed: transformed,
    Acf: acf,
    Portmanteau: ljung_box,
    DurbinWatson: durbin_watson,
    Regression: regression,
    Stationarity: stationarity,
    Volatility: volatility,
    Spectrum: spectrum,
}
