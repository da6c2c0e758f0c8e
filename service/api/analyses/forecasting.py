"""The route that says what comes next."""

from collections.abc import Iterator
from typing import ClassVar

from service.api.analyses.modelling import WithFutureRegressors
from service.api.analyses.options import Options
from service.api.requests import Demand
from service.domain.batch import Row
from service.domain.gate import Alpha, Count, Finite
from service.domain.modelling.forecasting.forecast import Origins, forecast
from service.domain.modelling.forecasting.reply import Forecast
from service.domain.series.series import Series

TABLE_ORIGINS = 5  # when the backtest table is asked for without a number of origins


class MakeForecast(WithFutureRegressors):
    """What comes next? The average of a few models, with intervals that allow for the error in them."""

    LIMITED: ClassVar = {"horizon": "max_horizon"}
    BYTES_A_VALUE: ClassVar = 400
    EXAMPLE: ClassVar = {"horizon": 12}

    horizon: Count | None = None
    """Steps to forecast. If absent: one cycle of the shortest season, and at least 10; as many as the regressors'
    future values; or, with `threshold`, as many as the series has."""
    alpha: Alpha = 0.05
    """The share of values that should fall outside the intervals."""
    minimum: Finite | None = None
    """No forecast or limit goes below this. If absent, 0 for a series that is never negative."""
    maximum: Finite | None = None
    """No forecast or limit goes above this."""
    threshold: Finite | None = None
    """A value such as a disk's size: `crossing` says when the forecast and each limit reach it."""
    backtest: Origins = 0
    """From how many earlier origins to forecast, to measure the errors. Each takes as long as the forecast."""

    @property
    def _origins(self) -> int:
        """Asking for the backtest table computes it."""
        return self.backtest or (TABLE_ORIGINS if getattr(self, "table", None) == "backtest" else 0)

    def demands(self) -> Iterator[Demand]:
        yield from super().demands()
        yield "max_rows", self._origins * (self.horizon or 1), "backtest rows"

    def run(self, series: Series) -> Forecast:
        return forecast(
            series,
            horizon=self.horizon,
            alpha=self.alpha,
            minimum=self.minimum,
            maximum=self.maximum,
            threshold=self.threshold,
            backtest=self._origins,
            transform_regressors=self.transform_regressors,
        )

    @staticmethod
    def headline(result: Forecast) -> Row:
        """The last step, and when the threshold is reached."""
        last = result.rows[-1]
        row: Row = {"model": result.models[0].name, "time": last.time, "mean": last.mean}
        row |= {"lower": last.lower, "upper": last.upper}
        for name in ("mean", "lower", "upper") if result.crossing else ():
            passage = getattr(result.crossing, name)
            row[f"crossing_{name}_step"] = passage and passage.step
            row[f"crossing_{name}_time"] = passage and passage.time
        return row


ANALYSES: dict[str, type[Options]] = {"forecast": MakeForecast}
