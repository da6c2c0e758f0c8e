"""The sheet of a diagnosis: the verdict, over the pictures that an analyst would check it against."""

from collections.abc import Callable
from typing import Any

from service.domain.modelling.diagnosis.diagnose import Diagnosis, Views
from service.domain.series.series import Series
from service.render.plots import panels
from service.render.plots.events import event_marks
from service.render.plots.sheet import Panel, Sheet

TAKEN_OUT = {("diff",): " of differences", ("diff", "diff"): " of second differences", ("detrend",): " about the trend"}


def _is_harmonic(frequency: float, period: float, length: int) -> bool:
    """To within the distance between two Fourier frequencies."""
    return abs(frequency - max(round(frequency * period), 1) / period) < 1 / length


def _view_rows(views: Views, periods: tuple[float, ...]) -> list[list[Panel]]:
    of = TAKEN_OUT.get(views.taken_out, "")
    # Any autocorrelation has peaks that white noise would not, so only a season's are named.
    length = len(views.series.values)
    named = [peak for peak in views.spectrum.rows if any(_is_harmonic(peak.frequency, one, length) for one in periods)]
    last = [panels.periodogram_panel(views.spectrum, views.series, f"Periodogram{of}", named)]
    if views.volatility:
        squares = panels.size_panels(views.volatility)[1]
        if views.taken_out:
            squares.title = squares.title.replace("values", "differences")
        last.append(squares)
    return [panels.acf_panels(views.acf, of), last]


def diagnosis_sheet(result: Diagnosis, series: Series) -> Sheet:
    history = panels.series_panel(series)
    history.marks += event_marks(result._stages.decomposition.events, history.marks[0].x, series.values)
    rows = [[history]]
    if views := result.views():
        rows += _view_rows(views, result.periods)
    title = f"{panels.name_of(series, 'Verdict')}: {result.headline}"
    return Sheet(title, panels.facts(series), result.summary, rows)


SHEETS: dict[type, Callable[[Any, Series], Sheet]] = {Diagnosis: diagnosis_sheet}
