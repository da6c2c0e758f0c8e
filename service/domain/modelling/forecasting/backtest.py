"""Forecasts from earlier origins, each made as if the series ended there, beside the seasonal naive forecast's."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from service.domain.analyses.significance import normal_quantile
from service.domain.deadline import checkpoint
from service.domain.modelling.attempt import attempt
from service.domain.modelling.forecasting.members.baselines import recent_median
from service.domain.modelling.forecasting.reply import Backtest, BacktestRow
from service.domain.modelling.prediction import in_forecast_units, not_undone
from service.domain.modelling.seasons.find import find_seasons
from service.domain.numerics.kernels import Floats
from service.domain.series.inverses import Origin, interpolated
from service.domain.series.preparation import prepare
from service.domain.series.series import Series, exact_unit
from service.errors import Unanswerable

# From a prepared series and a horizon to the forecast, the lower limits and the upper, as three rows.
Forecaster = Callable[[Series, int], Floats]


class _Trial(NamedTuple):
    origin: int
    actual: Floats
    own: Floats
    naive: Floats
    scale: float  # the seasonal naive forecast's mean absolute error before the origin


def origins_within(length: int, horizon: int, count: int) -> range:
    """A horizon apart if they then fit in the later half, and closer if not. The last is a horizon from the end."""
    last = length - horizon
    stride = min(max(last // 2 // count, 1), horizon)
    return range(last, 0, -stride)[:count][::-1]


def _naive_period(series: Series) -> int:
    """The shortest season that the schedule suggests, or else that the values show."""
    periods = series.periods or [season.period for season in find_seasons(series)]
    return next((round(period) for period in periods if period < len(series.values)), 1)


def _seasonal_naive(values: Floats, period: int, horizon: int, alpha: float) -> tuple[Floats, float]:
    """With the textbook intervals; and the scale of the MASE."""
    center = recent_median(interpolated(values), period, 1, horizon)[len(values) :]
    changes = values[period:] - values[:-period]
    changes = changes[~np.isnan(changes)]
    if not len(changes):
        return np.array([center, center * np.nan, center * np.nan]), np.nan
    reach = normal_quantile(alpha) * np.sqrt(np.mean(changes**2) * (1 + np.arange(horizon) // period))
    return np.array([center, center - reach, center + reach]), float(np.abs(changes).mean())


def _cut(sent: Series, origin: int) -> Series:
    """The series as it would have been sent at an origin, with the regressors that followed as their future values."""
    future = {name: interpolated(column)[origin:] for name, column in sent.regressors.items()}
    return replace(sent.take(slice(origin)), origin=Origin(is_rate=sent.origin.is_rate, future_regressors=future))


def _mean(values: Floats) -> float:
    seen = values[np.isfinite(values)]
    return float(seen.mean()) if len(seen) else np.nan


def _scores(actual: Floats, forecasts: Floats, scales: Floats, unit: float) -> tuple[float, float, float]:
    """The MASE, the RMSE and the coverage. `forecasts` has the center and the limits for each origin."""
    center, lower, upper = forecasts.swapaxes(0, 1)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        errors = actual - center
        covered = np.where(np.isnan(actual + lower), np.nan, (lower <= actual) & (actual <= upper))
        return _mean(np.abs(errors) / scales[:, None]), _mean(errors**2) ** 0.5 / unit, _mean(covered)


def backtest(
    series: Series, forecaster: Forecaster, horizon: int, count: int, alpha: float, transform_regressors: bool
) -> tuple[Backtest, tuple[BacktestRow, ...]]:
    """The transforms, seasons, events, models and bounds are all found afresh from what came before each origin."""
    sent, whole = series.origin.sent or series, in_forecast_units(series)
    unit, lost = exact_unit(whole.largest), len(sent.values) - len(whole.values)

    def trial(origin: int) -> _Trial:
        checkpoint()
        before = _cut(sent, origin + lost)
        # A forecast starts at the last value, so after a gap it must reach further.
        idle = before.trailing_gaps
        own = forecaster(prepare(before, series.transform, "keep", transform_regressors), idle + horizon)[:, idle:]
        history = prepare(replace(before, regressors={}), not_undone(series))
        padded = np.append(history.values * unit, np.full(idle + history.origin.overhang, np.nan))
        naive, scale = _seasonal_naive(padded, _naive_period(history), horizon, alpha)
        return _Trial(origin, whole.values[origin : origin + horizon] * unit, own * unit, naive, scale)

    attempts = [attempt(trial, origin) for origin in origins_within(len(whole.values), horizon, count)]
    if not (trials := [one for one in attempts if isinstance(one, _Trial)]):
        raise Unanswerable(
            "too_short",
            f"A backtest needs enough values to forecast from, and {horizon} after them. The series has {whole.n}.",
            "/backtest",
        )
    actual, scales = np.array([one.actual for one in trials]), np.array([one.scale for one in trials])
    mase, rmse, coverage = _scores(actual, np.array([one.own for one in trials]), scales, unit)
    naive_mase, naive_rmse, naive_coverage = _scores(actual, np.array([one.naive for one in trials]), scales, unit)
    summary = Backtest(
        origins=len(trials),
        mase=mase,
        rmse=rmse,
        coverage=coverage,
        naive_mase=naive_mase,
        naive_rmse=naive_rmse,
        naive_coverage=naive_coverage,
    )
    return summary, tuple(row for one in trials for row in _rows(one, whole, unit))


def _rows(trial: _Trial, whole: Series, unit: float) -> list[BacktestRow]:
    columns = np.array([trial.actual, *trial.own, trial.naive[0]]).T / unit
    return [
        BacktestRow(
            origin=trial.origin,
            step=step + 1,
            time=whole.time.label(trial.origin + step) if whole.time else None,
            actual=actual,
            mean=mean,
            lower=lower,
            upper=upper,
            naive=naive,
        )
        for step, (actual, mean, lower, upper, naive) in enumerate(columns.tolist())
    ]
