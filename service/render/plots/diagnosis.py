"""The sheet of a diagnosis: the verdict, over the pictures that an analyst would check it against."""

import contextlib
from collections.abc import Callable
from typing import Any

from service.domain.analyses.acf import acf, default_acf_lags
from service.domain.analyses.spectrum import spectrum
from service.domain.analyses.volatility import volatility
from service.domain.modelling.diagnosis.diagnose import Diagnosis
from service.domain.series.preparation import prepare
from service.domain.series.series import Series
from service.errors import Unanswerable
from service.render.plots import panels
from service.render.plots.sheet import Panel, Sheet

MOST_SEASONAL_LAGS = 3000


def _stationary_part(result: Diagnosis) -> tuple[list[str], str]:
    """The transforms that leave what the order describes, and their name."""
    if differences := result.order[1] if result.order and result.process != "unclear" else 0:
        return ["diff"] * differences, " of second differences" if differences > 1 else " of differences"
    return (["detrend"], " about the trend") if result.process in ("trend_stationary", "seasonal") else ([], "")


def _correlograms(result: Diagnosis, series: Series, of: str) -> list[Panel]:
    two_seasons = min(int(2.2 * (result.seasonal_period or 0)), MOST_SEASONAL_LAGS, series.n // 2)
    return panels.acf_panels(acf(series, max(default_acf_lags(series.n), two_seasons), result.alpha), of)


def diagnosis_sheet(result: Diagnosis, series: Series) -> Sheet:
    rows = [[panels.series_panel(series)]]
    transforms, of = _stationary_part(result)
    with contextlib.suppress(Unanswerable):  # an exact line, say, leaves nothing more to draw
        rest = prepare(series, transforms)
        rows.append(_correlograms(result, rest, of))
        # Any autocorrelation has peaks that white noise would not, so only a season's are named.
        named = result.process == "seasonal"
        rows.append([panels.periodogram_panel(spectrum(rest, result.alpha), rest, f"Periodogram{of}", named)])
        # Squares are evidence only where the values themselves are uncorrelated.
        if result.process in ("white_noise", "weak_white_noise", "random_walk"):
            squares = panels.size_panels(volatility(rest, alpha=result.alpha))[1]
            squares.title = squares.title.replace("values", "differences") if transforms else squares.title
            rows[-1].append(squares)
    title = f"{panels.name_of(series, 'Verdict')}: {result.headline}"
    return Sheet(title, panels.facts(series), result.summary, rows)


SHEETS: dict[type, Callable[[Any, Series], Sheet]] = {Diagnosis: diagnosis_sheet}
