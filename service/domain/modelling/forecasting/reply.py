"""What a forecast says."""

from typing import Literal

from service.domain.modelling.fitting.reply import ForecastRow
from service.domain.modelling.forecasting.members.scales import Scale
from service.domain.modelling.prediction import future_times
from service.domain.numerics.kernels import Floats
from service.domain.results import Analysis, Hidden, MaybeFloat, result, table
from service.domain.series.series import Series


def forecast_rows(series: Series, columns: Floats) -> tuple[ForecastRow, ...]:
    """With the times that follow the series. `columns` has three rows: the forecast, the lower limits, the upper."""
    future = future_times(series, columns.shape[1])
    return tuple(
        ForecastRow(step=step + 1, time=future.label(step) if future else None, mean=mean, lower=lower, upper=upper)
        for step, (mean, lower, upper) in enumerate(columns.T.tolist())
    )


@result
class WeightedModel:
    """One of the models whose forecasts were averaged."""

    name: str
    """What it is."""
    weight: float
    """Its share of the forecast. The weights add up to 1."""
    scale: Scale
    """What it was fitted to."""
    chosen: bool
    """Whether it is the model that `diagnose` reports, or with regressors the one that `fit` chooses."""


@result
class Passage:
    """The first step at or past the threshold."""

    step: int
    """Steps after the last value, from 1."""
    time: str | float | None
    """Its time, where the series has a schedule."""


@result
class Crossing:
    """When the forecast and its limits first reach a threshold. Each is null if it does not within the horizon."""

    threshold: float
    """The value that was asked about."""
    direction: Literal["up", "down"]
    """The way from the last value to the threshold."""
    above: bool
    """Whether the last value is above the threshold: past an upper limit, or still clear of a lower one."""
    mean: Passage | None
    """When the forecast does."""
    lower: Passage | None
    """When the lower limit does: on the way up, the latest that is likely."""
    upper: Passage | None
    """When the upper limit does: on the way up, the earliest that is likely."""


@result
class Backtest:
    """The errors of forecasts from earlier origins, over all their steps."""

    origins: int
    """How many forecasts were made: fewer than were asked for if the series is too short."""
    mase: MaybeFloat
    """The mean absolute error, over that of the seasonal naive forecast one cycle ahead before each origin."""
    rmse: MaybeFloat
    """The root mean squared error."""
    coverage: MaybeFloat
    """The share of values within their intervals."""
    naive_mase: MaybeFloat
    """The MASE of the seasonal naive forecast, which repeats the last cycle, or the last value if there is none."""
    naive_rmse: MaybeFloat
    """Its root mean squared error."""
    naive_coverage: MaybeFloat
    """The coverage of its textbook intervals."""


@result
class BacktestRow:
    """One step of a forecast from an earlier origin."""

    origin: int
    """How many positions of the series the forecast was made from."""
    step: int
    """Steps after the origin, from 1."""
    time: str | float | None
    """The time of the value."""
    actual: MaybeFloat
    """The value; null at a gap."""
    mean: MaybeFloat
    """Its forecast."""
    lower: MaybeFloat
    """The lower end of the interval."""
    upper: MaybeFloat
    """The upper end."""
    naive: MaybeFloat
    """The seasonal naive forecast."""


@result
class Forecast(Analysis):
    """What comes next, in the units that were sent."""

    summary: str
    """The forecast in plain words."""
    horizon: int
    """Steps forecast."""
    alpha: float
    """The share of values that should fall outside the intervals."""
    periods: tuple[float, ...]
    """The seasons that were found or given, in steps."""
    minimum: float | None
    """No forecast or limit is below this: the request's, or 0 for a series that is never negative."""
    maximum: float | None
    """None is above this."""
    rows: tuple[ForecastRow, ...]
    """The forecast and its interval at each step."""
    models: tuple[WeightedModel, ...]
    """The models that were averaged, the heaviest first."""
    crossing: Crossing | None
    """When `threshold` is reached; null if none was given."""
    backtest: Backtest | None
    """How such forecasts did in the past; null unless asked for."""
    forecast_transform: tuple[str, ...]
    """The transforms that the forecast is still of, because one has no inverse. Usually none."""
    _backtest_rows: Hidden[tuple[BacktestRow, ...]]
    _history: Hidden[Series]  # in the units of the forecast

    @table("forecast")
    def forecast_table(self) -> tuple[ForecastRow, ...]:
        return self.rows

    @table("models")
    def model_table(self) -> tuple[WeightedModel, ...]:
        return self.models

    @table("backtest")
    def backtest_table(self) -> tuple[BacktestRow, ...]:
        return self._backtest_rows
