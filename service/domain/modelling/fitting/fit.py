"""A model of given or chosen order, with its standard errors, residual test and forecasts."""

from typing import Annotated

import numpy as np
from pydantic import Field

from service.domain.analyses.portmanteau import ljung_box
from service.domain.gate import Alpha, Count, Size, Trend, gate
from service.domain.modelling.attempt import attempt
from service.domain.modelling.check import residual_series
from service.domain.modelling.choice.choose import choose
from service.domain.modelling.decomposition.report import event_rows
from service.domain.modelling.estimation import garch
from service.domain.modelling.fitted import FittedModel, NoiseKind
from service.domain.modelling.fitting.cautions import cautions, season_left
from service.domain.modelling.fitting.given import NO_ORDER, given_model, seasonal_structure
from service.domain.modelling.fitting.reply import Fit, ForecastRow, candidate_rows, parameter_rows
from service.domain.modelling.forecasting.allowance import allowing_for_choice
from service.domain.modelling.forecasting.reply import forecast_rows
from service.domain.modelling.prediction import in_forecast_units, not_undone, require_future, unit_notes
from service.domain.modelling.remarks import choice_notes, event_notes, floor_notes
from service.domain.processes.process import intercept
from service.domain.results import Note, read_only
from service.domain.series.series import Series
from service.errors import Unanswerable

CheckedOrder = tuple[Size, Annotated[int, Field(ge=0, le=2)], Size]


def _forecast(
    fitted: FittedModel, horizon: int, alpha: float, was_chosen: bool
) -> tuple[tuple[ForecastRow, ...], list[Note]]:
    """A model that was given gets the textbook intervals."""
    if not horizon:
        return (), []
    prediction, notes = fitted.forecast(horizon, uncertain_terms=was_chosen), unit_notes(fitted.series)
    if was_chosen:
        prediction = allowing_for_choice(prediction, fitted)
    columns = np.array([prediction.restored(prediction.mean), *prediction.limits(alpha)])
    if was_chosen and in_forecast_units(fitted.series).extent[1] >= 0:
        notes += floor_notes(columns[0])
        columns = np.maximum(columns, 0)
    return forecast_rows(fitted.series, columns), notes


@gate
def fit(
    series: Series,
    order: CheckedOrder | None = None,
    trend: Trend | None = None,
    noise: NoiseKind | None = None,
    horizon: Size = 0,
    include_residuals: bool = False,
    lags: Count | None = None,
    alpha: Alpha = 0.05,
    seasonal_order: CheckedOrder | None = None,
) -> Fit:
    """Fit by exact likelihood. Without `order`, whatever else is not given is chosen, as `diagnose` chooses it."""
    series, choice = series.trimmed(), None
    notes = list(series.notes)
    if noise in ("garch", "garch_t"):
        series.require(garch.SHORTEST, "A GARCH model")
    require_future(series, horizon)
    structure = seasonal_structure(series, order or NO_ORDER, seasonal_order or NO_ORDER)
    if order is None:
        choice = choose(series, trend=trend, seasonal=structure if seasonal_order else None, noise=noise)
        fitted = choice.fitted
        notes += event_notes(series, choice.decomposition.events) + choice_notes(choice)
    else:
        fitted = given_model(series, structure, trend).with_noise(noise or "gaussian")
    if len(fitted.structure.lags) > 1 and trend not in (None, fitted.specification.trend):
        notes.append(Note("trend_absorbed", "Differencing twice removes a level and a slope, so none was estimated."))
    notes += cautions(fitted)

    residuals = residual_series(fitted, fitted.estimate.standardized_residuals)
    test = attempt(ljung_box, residuals, lags, fitted.structure.size, "ljung_box", alpha)
    if isinstance(test, Unanswerable):
        notes.append(Note("no_residual_test", f"The residuals were not tested. {test.detail}", test.advice))
    tested = None if isinstance(test, Unanswerable) else test
    if choice is None:
        notes += season_left(fitted, tested)
    ahead, forecast_notes = _forecast(fitted, horizon, alpha, was_chosen=choice is not None)
    notes += forecast_notes
    model, include_variances = fitted.model, include_residuals and fitted.noise != "gaussian"
    return Fit(
        data=series.data,
        notes=tuple(notes),
        name=model.name,
        model=model,
        order=fitted.structure.order,
        seasonal_order=fitted.structure.seasonal_order,
        periods=fitted.periods,
        trend=fitted.specification.trend,
        noise=fitted.noise,
        mean=None if model.integrated else model.mean or 0.0,
        intercept=intercept(model),
        sigma=fitted.sigma,
        rows=parameter_rows(fitted),
        **fitted.criteria._asdict(),
        candidates=candidate_rows(choice) if choice else (),
        events=event_rows(series, choice.decomposition) if choice else (),
        ljung_box=tested,
        horizon=horizon,
        alpha=alpha,
        forecast=ahead,
        forecast_transform=not_undone(series),
        residuals=read_only(fitted.residuals) if include_residuals else None,
        standardized_residuals=read_only(fitted.standardized_residuals) if include_variances else None,
        conditional_std_dev=read_only(fitted.conditional_std_dev) if include_variances else None,
        _fitted=fitted,
    )
