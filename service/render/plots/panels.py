"""The panels and captions that several sheets share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from service.domain.analyses.acf import Acf
from service.domain.analyses.portmanteau import Portmanteau
from service.domain.analyses.spectrum import Peak, Spectrum
from service.domain.analyses.volatility import Volatility
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Series
from service.domain.series.timeline import Timeline
from service.render.plots.drawing.scales import MICROSECOND
from service.render.plots.drawing.style import Colour
from service.render.plots.marks import NOTHING, Band, Callouts, Dots, Level, Line, Mark, Stems
from service.render.plots.sheet import Axis, Panel

LAG = Axis("Lag", whole=True)
LONGEST_NAME = 60
LEAST_REPEATS = 3  # what cannot repeat so often is a trend, not a period
MOST_DOTTED_LAGS = 200
DEEPEST_TROUGH = 9  # powers of ten below the highest peak of a periodogram
SMALLEST_P = 1e-12  # a smaller p-value is drawn here, so that those near alpha keep their room


def column(rows: Sequence[Any], name: str) -> Floats:
    return np.array([getattr(row, name) for row in rows], dtype=np.float64)


def steps(count: int) -> Floats:
    return np.arange(1.0, count + 1)


def level(height: float, colour: Colour = "axis", label: str = "") -> Level:
    return Level(NOTHING, np.array([height], np.float64), colour=colour, label=label, dashed=bool(label))


def coverage(alpha: float) -> str:
    return f"{100 * (1 - alpha):.12g}%"


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def _short(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[:LONGEST_NAME] + "…"


def name_of(series: Series, unnamed: str = "the series") -> str:
    return _short(series.column or unnamed)


def facts(series: Series) -> str:
    data = series.data
    parts = ["1 value" if data.n == 1 else f"{data.n:,} values"]
    if data.n_missing:
        parts.append(f"{data.n_missing:,} missing")
    if data.start is not None:
        parts.append(f"{data.start} to {data.end}")
    if data.transform:
        parts.append(f"after {', '.join(data.transform)}")
    return " · ".join(parts)


def positions(time: Timeline, axis: Axis) -> Floats:
    return np.asarray(time.points if axis.origin is None else (time.points - axis.origin) / MICROSECOND, np.float64)


def time_axis(series: Series) -> tuple[Axis, Floats]:
    """The axis of a series, and the place of each value on it."""
    time = series.time
    if time is None:
        return Axis("Position", whole=True), steps(len(series.values))
    label = _short(series.time_column or "Time")
    if time.utc:
        label += " (UTC)"
    origin = time.points[0].astype("datetime64[us]") if time.is_calendar else None
    axis = Axis(label, whole=time.points.dtype.kind == "i", origin=origin)
    return axis, positions(time, axis)


def series_panel(series: Series) -> Panel:
    axis, x = time_axis(series)
    title = name_of(series, "Value")
    if series.transform:
        title += f" ({', '.join(series.transform)})"
    elif series.unit:
        title += f" ({_short(series.unit)})"
    return Panel(title, axis, [Line(x, series.values, dotted=True)])


def lag_band(reach: Floats, label: str) -> Band:
    """Around zero, and half a lag past each end so that the first and last stems stand inside it."""
    x, reach = np.concatenate(([0.5], steps(len(reach)), [len(reach) + 0.5])), np.pad(reach, 1, "edge")
    return Band(x, -reach, reach, colour="muted", label=label)


def correlogram_panel(title: str, values: Floats, band: Floats, alpha: float, *others: Mark) -> Panel:
    marks = [lag_band(band, f"{coverage(alpha)} band"), level(0), *others, Stems(steps(len(values)), values)]
    reach = min(1.8 * float(np.median(band)), 1)  # room around the band, so that noise does not look large
    return Panel(title, LAG, marks, (-reach, reach))


def acf_panels(result: Acf, of: str = "") -> list[Panel]:
    band, robust, lags = column(result.rows, "band"), column(result.rows, "robust_band"), steps(result.lags)
    edges = (
        Line(lags, robust, colour="accent", width=1, dashed=True, label="robust band"),
        Line(lags, -robust, colour="accent", width=1, dashed=True),
    )
    acf, pacf = column(result.rows, "acf"), column(result.rows, "pacf")
    both = [
        correlogram_panel(f"ACF{of}", acf, band, result.alpha, *edges),
        correlogram_panel(f"PACF{of}", pacf, band, result.alpha),
    ]
    heights = np.concatenate((acf, pacf, robust, -robust))
    for panel in both:  # one scale, since the two are read against each other
        panel.reach += (np.fmin.reduce(heights), np.fmax.reduce(heights))
    return both


def p_value_panel(test: Portmanteau, title: str) -> Panel:
    """A lag is marked as rejected only if the robust test agrees, since changing variance misleads the plain one."""
    lags, plain, robust = steps(len(test.rows)), column(test.rows, "p_value"), column(test.robust_by_lag(), "p_value")
    heights, robust_heights = np.log10(np.maximum([plain, robust], SMALLEST_P))
    marks: list[Mark] = [
        level(np.log10(test.alpha), "accent", f"alpha = {test.alpha:g}"),
        Line(lags, robust_heights, colour="third", dashed=True, label="robust"),
        Line(lags, heights, opacity=0.45),
    ]
    if len(lags) <= MOST_DOTTED_LAGS:
        rejected = np.fmax(plain, robust) < test.alpha
        marks += [Dots(lags[~rejected], heights[~rejected]), Dots(lags[rejected], heights[rejected], colour="accent")]
    if (np.fmin(plain, robust) < SMALLEST_P).any():
        title += f", floored at {SMALLEST_P:g}"
    return Panel(title, Axis("Lags tested", whole=True), marks, reach=(0, np.log10(test.alpha) - 1), logarithmic=True)


def residual_panel(series: Series, residuals: Floats) -> Panel:
    axis, x = time_axis(series)
    return Panel("Residuals", axis, [level(0), Line(x, residuals, dotted=True)])


def lag_panel(residuals: Floats, rho: float | None) -> Panel:
    """Each residual against the one before, with the line of slope `rho`."""
    marks: list[Mark] = [level(0), Dots(residuals[:-1], residuals[1:], diameter=5, opacity=0.55)]
    if rho is not None and np.isfinite(rho):
        ends = np.array([np.fmin.reduce(residuals), np.fmax.reduce(residuals)])
        marks.append(Line(ends, rho * ends, colour="accent", width=1.8, label=f"rho = {rho:.2f}"))
    return Panel("Residual against its lag", Axis("Previous residual"), marks)


def size_panels(result: Volatility) -> list[Panel]:
    band = column(result.rows, "band")
    return [
        correlogram_panel(f"ACF of {title} values", column(result.rows, name), band, result.arch_lm.alpha)
        for title, name in (("absolute", "acf_abs"), ("squared", "acf_squared"))
    ]


def periodogram_panel(result: Spectrum, series: Series, title: str, named: Sequence[Peak]) -> Panel:
    """Those of the peaks `named` that are significant, and repeat, get their period as a label."""
    # The power of a very large or very small series is past float64, though its logarithm is not.
    heights = np.log10(result._relative_power) + result._log10_variance
    heights = np.maximum(heights, heights.max() - DEEPEST_TROUGH)
    marks: list[Mark] = [Line(result.frequency, heights), level(result._log10_variance, "ink", "white noise")]
    longest = len(series.values) / LEAST_REPEATS
    peaks = [peak for peak in named if peak.p_value < result.whiteness.alpha and peak.period <= longest]
    if peaks:
        places = np.round(column(peaks, "frequency") * len(series.values)).astype(np.intp) - 1
        texts = [peak.period_text or f"{peak.period:,.1f} steps".replace(".0 ", " ") for peak in peaks]
        marks.append(Callouts(result.frequency[places], heights[places], texts, colour="accent", label="peak period"))
    return Panel(title, Axis("Frequency, in cycles a step"), marks, logarithmic=True)
