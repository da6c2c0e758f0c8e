"""A forecast with its bounds, times, threshold and backtest."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from service.advice import Advice
from service.domain.gate import Alpha, Count, Finite, gate
from service.domain.modelling.fitting.reply import ForecastRow
from service.domain.modelling.forecasting import backtest as backtesting
from service.domain.modelling.forecasting.ensemble import Ensemble, ensemble
from service.domain.modelling.forecasting.reply import BacktestRow, Crossing, Forecast, Passage, forecast_rows
from service.domain.modelling.prediction import in_forecast_units, not_undone, require_future, unit_notes
from service.domain.modelling.remarks import floor_notes, season_notes
from service.domain.modelling.seasons.find import find_seasons
from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.domain.series.series import Series
from service.errors import Unanswerable

Origins = Annotated[int, Field(ge=0, le=1000)]

SHORTEST_DEFAULT, LONGEST_DEFAULT = 10, 10_000  # steps
METHOD_NOTES = {
    "formula": Note(
        "exact_formula",
        "The series follows a formula exactly, and the forecast continues it. The intervals have no width, because "
        "nothing in the values shows how it might fail.",
    ),
    "naive": Note("simple_forecast", "The series is too short or too plain for a model, so the forecast is simple."),
    "counts": Note("small_counts", "The values are small counts: the forecast is their mean, and limits are whole."),
    "amounts": Note("mostly_zero", "Many values are zero: the forecast is the mean over zeros and amounts alike."),
}


def _default_horizon(series: Series, has_threshold: bool) -> int:
    """As far as the regressors go; to a threshold, as far as the series goes back; otherwise one cycle."""
    if known := min((len(series.origin.future_regressors.get(name, ())) for name in series.regressors), default=0):
        steps = max(known - series.origin.overhang, 1)
    elif has_threshold:
        steps = max(len(series.values), SHORTEST_DEFAULT)
    else:
        periods = series.periods or [season.period for season in find_seasons(series)]
        steps = max(round(min(periods, default=0)), SHORTEST_DEFAULT)
        steps = min(steps, max(len(series.values), SHORTEST_DEFAULT))
    return min(steps, LONGEST_DEFAULT)


def _floor(series: Series, minimum: float | None, may_turn_negative: bool) -> float | None:
    if minimum is None and not may_turn_negative and in_forecast_units(series).extent[1] >= 0:
        return 0.0
    return minimum


def _without_floor(series: Series) -> Advice:
    """With a round minimum that is far below anything likely: a thousand times the largest value, or more."""
    digits = min(math.ceil(math.log10(in_forecast_units(series).largest or 1.0)) + 3, 300)
    return Advice("If the series can be negative, forecast it", {"minimum": -(10.0**digits)})


def bounded(made: Ensemble, alpha: float, minimum: float | None, maximum: float | None) -> Floats:
    """The forecast, the lower limits and the upper, as three rows."""
    center, (lower, upper) = made.center, made.limits(alpha)
    if made.method == "counts":  # a rare count's mean can lie outside its quantiles
        lower, upper = np.minimum(lower, np.floor(center)), np.maximum(upper, np.ceil(center))
    columns = np.array([center, np.minimum(lower, center), np.maximum(upper, center)])
    return np.asarray(np.clip(columns, minimum, math.inf if maximum is None else maximum) + 0.0)  # never -0


def _require_finite(columns: Floats) -> None:
    if not (finite := np.isfinite(columns).all(axis=0)).all():
        steps = int(finite.argmin())
        advice = Advice("Forecast fewer steps", {"horizon": steps}) if steps else None
        raise Unanswerable("out_of_range", f"At step {steps + 1} the forecast is too large for float64.", advice=advice)


def _crossing(rows: tuple[ForecastRow, ...], last: float, threshold: float) -> Crossing:
    direction: Literal["up", "down"] = "up" if threshold >= last else "down"

    def first(column: str) -> Passage | None:
        for row in rows:
            value = getattr(row, column)
            if value >= threshold if direction == "up" else value <= threshold:
                return Passage(step=row.step, time=row.time)
        return None

    return Crossing(
        threshold=threshold,
        direction=direction,
        above=last > threshold,
        mean=first("mean"),
        lower=first("lower"),
        upper=first("upper"),
    )


def _when(place: Passage | ForecastRow) -> str:
    return f"step {place.step}" if place.time is None else str(place.time)


def _summary(rows: tuple[ForecastRow, ...], alpha: float, crossing: Crossing | None) -> str:
    if crossing is None:
        first, last = rows[0], rows[-1]
        limits = f"{100 * (1 - alpha):.12g}% interval {first.lower:.6g} to {first.upper:.6g}"
        later = f", and for {_when(last)} it is {last.mean:.6g} ({last.lower:.6g} to {last.upper:.6g})"
        return f"The forecast for {_when(first)} is {first.mean:.6g} ({limits}){later if len(rows) > 1 else ''}."
    is_up, threshold = crossing.direction == "up", f"{crossing.threshold:.12g}"
    earliest, latest = (crossing.upper, crossing.lower) if is_up else (crossing.lower, crossing.upper)
    if crossing.mean is None:
        but = f", but it could from {_when(earliest)}" if earliest else ""
        if crossing.above:
            return (
                f"The last value is above {threshold}, and the forecast does not fall to it by {_when(rows[-1])}{but}."
            )
        return f"The forecast does not rise to {threshold} by {_when(rows[-1])}{but}."
    end = f"and {_when(latest)} at the latest" if latest else f"and perhaps not by {_when(rows[-1])}"
    return (
        f"The forecast {'rises' if is_up else 'falls'} to {threshold} at {_when(crossing.mean)}: "
        f"{_when(earliest or crossing.mean)} at the earliest, {end}."
    )


def _notes(series: Series, made: Ensemble, horizon: int, bounds: tuple[float | None, float | None]) -> list[Note]:
    notes = [*series.notes, *unit_notes(series)]
    if made.method in METHOD_NOTES:
        notes.append(METHOD_NOTES[made.method])
    notes += [*made.notes, *season_notes(series, made.periods)]
    if horizon > series.n and made.method != "formula":
        message = "The forecast reaches further ahead than the series goes back, so its later steps are a guess."
        notes.append(Note("long_horizon", message, Advice("Forecast fewer steps", {"horizon": series.n})))
    (minimum, maximum), (_, least, greatest) = bounds, in_forecast_units(series).extent
    if (minimum is not None and least < minimum) or (maximum is not None and greatest > maximum):
        message = f"The series runs from {least:.6g} to {greatest:.6g}, past the bounds that the forecast is held to."
        notes.append(Note("outside_bounds", message))
    return notes


@gate
def forecast(
    series: Series,
    horizon: Count | None = None,
    alpha: Alpha = 0.05,
    minimum: Finite | None = None,
    maximum: Finite | None = None,
    threshold: Finite | None = None,
    backtest: Origins = 0,
    transform_regressors: bool = False,
) -> Forecast:
    """Forecast a prepared series. `transform_regressors` says how it was prepared, which a backtest repeats."""
    if minimum is not None and maximum is not None and minimum > maximum:
        raise Unanswerable("invalid_request", "The minimum is above the maximum.", "/minimum")
    series = series.trimmed()
    horizon = horizon or _default_horizon(series, threshold is not None)
    require_future(series, horizon)
    may_turn_negative = any(value is not None and value < 0 for value in (minimum, maximum, threshold))
    made, floor = ensemble(series, horizon, may_turn_negative), _floor(series, minimum, may_turn_negative)
    columns = bounded(made, alpha, floor, maximum)
    _require_finite(columns)
    rows = forecast_rows(series, columns)
    history = in_forecast_units(series)
    crossing = None if threshold is None else _crossing(rows, float(history.trimmed().values[-1]), threshold)

    def forecaster(before: Series, steps: int) -> Floats:
        earlier = ensemble(before, steps, may_turn_negative)
        return bounded(earlier, alpha, _floor(before, minimum, may_turn_negative), maximum)

    scores, trials = None, tuple[BacktestRow, ...]()
    if backtest:
        scores, trials = backtesting.backtest(series, forecaster, horizon, backtest, alpha, transform_regressors)
    notes = _notes(series, made, horizon, (minimum, maximum))
    if floor != minimum and made.method not in ("counts", "amounts"):
        notes += floor_notes(made.center, _without_floor(series))
    return Forecast(
        data=series.data,
        notes=tuple(notes),
        summary=_summary(rows, alpha, crossing),
        horizon=horizon,
        alpha=alpha,
        periods=made.periods,
        minimum=floor,
        maximum=maximum,
        rows=rows,
        models=tuple(sorted(made.models, key=lambda model: -model.weight)),
        crossing=crossing,
        backtest=scores,
        forecast_transform=not_undone(series),
        _backtest_rows=trials,
        _history=history,
    )
