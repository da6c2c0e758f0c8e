"""A result as a picture. matplotlib is slow to import, so the modules that need it load on the first call."""

import numpy as np

from service.domain.processes.model import Model
from service.domain.processes.simulation import Simulation, simulate
from service.domain.processes.theory import Theory
from service.domain.series.series import Series

WIDTH = 900
TALLEST = 1200


def draw(result: object, series: Series | None, kind: str, width: int | None, height: int | None, theme: str) -> bytes:
    """The `svg` or `png` of a result. `series` is what was analysed; a model's results have none."""
    from service.render.plots import analyses, diagnosis, events, fit, forecast, layout, models

    with np.errstate(all="ignore"):  # whatever overflows is drawn as a gap
        if isinstance(result, Simulation):
            sheet = models.simulation_sheet(result)
        elif isinstance(result, Theory):
            sheet = models.theory_sheet(result)
        else:
            assert series is not None
            sheets = analyses.SHEETS | fit.SHEETS | diagnosis.SHEETS | forecast.SHEETS | events.SHEETS
            sheet = sheets.get(type(result), analyses.time_plot)(result, series)
        return layout.render(sheet, kind, width or WIDTH, height, TALLEST, theme)


def warm() -> None:
    """Load the library and its fonts, so that the first request for a plot does not wait for them."""
    for kind in ("svg", "png"):
        draw(simulate(Model(), 20, seed=0), None, kind, 200, 200, "light")
