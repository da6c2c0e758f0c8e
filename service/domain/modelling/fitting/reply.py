"""What `fit` answers."""

import numpy as np
from scipy import special

from service.domain.analyses.portmanteau import Portmanteau
from service.domain.columns import by_time
from service.domain.gate import Trend
from service.domain.modelling.choice.choose import Choice
from service.domain.modelling.decomposition.report import EventRow
from service.domain.modelling.fitted import Criteria, FittedModel, NoiseKind
from service.domain.modelling.prediction import in_forecast_units
from service.domain.processes.model import Model
from service.domain.processes.structure import ORDER_COLUMNS, Order
from service.domain.results import Analysis, Columns, GappedArray, Hidden, MaybeFloat, result, table
from service.domain.series.series import Series
from service.errors import Unanswerable, listed


@result
class Parameter:
    """One estimated parameter."""

    name: str
    """`ar1`, …, `ma1`, …, `sar1`, …, `sma1`, …; `mean`, `slope` or `drift`; each regressor; a cycle's harmonics, as
    `cos1_168`; events by their t, as `step_29`, `ramp_60` or `spike_7`; then `omega`, `alpha`, `beta` and `df`."""
    estimate: MaybeFloat
    """The maximum likelihood estimate."""
    std_error: MaybeFloat
    """From the Hessian of the log likelihood; null where a note gives the reason."""
    p_value: MaybeFloat
    """The two-sided normal p-value for a true value of zero."""


@result
class Candidate:
    """An order that was tried, with constant variance."""

    order: Order
    """p, d and q."""
    seasonal_order: Order | None
    """P, D and Q; null without a seasonal part."""
    log_likelihood: MaybeFloat
    """Its maximum log likelihood."""
    aic: MaybeFloat
    """Its AIC."""
    aicc: MaybeFloat
    """Its AICc."""
    bic: MaybeFloat
    """Its BIC. The choice is by that, after allowing for changing variance."""


@result
class ForecastRow:
    """One step ahead, in the units that were sent."""

    step: int
    """Steps after the last value, from 1."""
    time: str | float | None
    """Its time, where the series has a schedule."""
    mean: MaybeFloat
    """The expected value; after a logarithm, the median."""
    lower: MaybeFloat
    """The lower end of the 1 - `alpha` interval."""
    upper: MaybeFloat
    """The upper end."""


@result
class Fit(Analysis):
    """A fitted ARIMA model."""

    name: str
    """What a textbook calls the model."""
    model: Model
    """The model, as `simulate` and `theory` take it."""
    order: Order
    """p, d and q."""
    seasonal_order: Order | None
    """P, D and Q; null without a seasonal part."""
    periods: tuple[float, ...]
    """Those of the seasonal part and the cycles, in steps, shortest first."""
    trend: Trend
    """`constant` is a mean, or with differences a drift; `linear` is a mean and a slope."""
    noise: NoiseKind
    """The kind of innovations."""
    mean: float | None
    """The level, or the trend's value at t = 0; null for an integrated model."""
    intercept: MaybeFloat
    """The constant in Y(t) = intercept + ar[1] Y(t-1) + …, or in that equation for the differences. It is not the
    mean, unless there are no AR terms."""
    sigma: float
    """The standard deviation of the innovations, by maximum likelihood."""
    rows: tuple[Parameter, ...]
    """A row for each parameter but sigma."""
    log_likelihood: float
    """The exact log likelihood, given the first values, which the differences use up."""
    aic: float
    """Akaike's criterion, counting the variance as a parameter."""
    aicc: MaybeFloat
    """AIC corrected for short series."""
    bic: float
    """Schwarz's criterion."""
    candidates: tuple[Candidate, ...]
    """The orders tried, least BIC first; empty if the order was given."""
    events: tuple[EventRow, ...]
    """The events that the chosen model allows for, worst first; empty if the order was given."""
    ljung_box: Portmanteau | None
    """The test of the residuals, on p + q + P + Q fewer degrees of freedom; null where a note gives the reason."""
    horizon: int
    """Steps forecast."""
    alpha: float
    """The significance level of the test; intervals cover 1 - `alpha`."""
    forecast: tuple[ForecastRow, ...]
    """A row for each step ahead. With `order` given the intervals take the parameters as known; otherwise they allow
    for the error in the parameters and in the choice of model."""
    forecast_transform: tuple[str, ...]
    """The transforms that the forecast is still of, because the last has no inverse; usually empty."""
    residuals: GappedArray | None
    """With `include_residuals`, the one-step errors, one for each value: null at gaps and for the first values."""
    standardized_residuals: GappedArray | None
    """With `include_residuals` and GARCH noise, each residual over its conditional standard deviation."""
    conditional_std_dev: GappedArray | None
    """With `include_residuals` and GARCH noise, the standard deviation of each innovation, given those before it."""
    _fitted: Hidden[FittedModel]

    def history(self) -> Series:
        """The series in the units of the forecast."""
        return in_forecast_units(self._fitted.series)

    @table("parameters")
    def parameter_table(self) -> tuple[Parameter, ...]:
        return self.rows

    @table("forecast")
    def forecast_table(self) -> tuple[ForecastRow, ...]:
        return self.forecast

    @table("residuals")
    def residual_table(self) -> Columns:
        fitted = self._fitted
        return by_time(
            fitted.series,
            residual=fitted.residuals,
            conditional_std_dev=fitted.conditional_std_dev,
            standardized_residual=fitted.standardized_residuals,
        )

    @table("events")
    def event_table(self) -> tuple[EventRow, ...]:
        return self.events

    @table("candidates")
    def candidate_table(self) -> Columns:
        orders = np.array([(*row.order, *(row.seasonal_order or (0, 0, 0))) for row in self.candidates], np.int64)
        columns = dict(zip(ORDER_COLUMNS, orders.reshape(-1, len(ORDER_COLUMNS)).T, strict=True))
        return columns | {name: np.array([getattr(row, name) for row in self.candidates]) for name in Criteria._fields}


def parameter_rows(fitted: FittedModel) -> tuple[Parameter, ...]:
    names, estimates, errors = fitted.parameters
    if clash := [name for name in fitted.series.regressors if names.count(name) > 1]:
        detail = f"{listed(clash)} is also the name of one of the model's own parameters. Rename the regressor."
        raise Unanswerable("reserved_name", detail, "/regressors")
    with np.errstate(all="ignore"):
        p_values = 2 * special.ndtr(-np.abs(estimates / errors))
    return tuple(map(Parameter, names, estimates.tolist(), errors.tolist(), p_values.tolist()))


def candidate_rows(choice: Choice) -> tuple[Candidate, ...]:
    return tuple(
        Candidate(structure.order, structure.seasonal_order, **criteria._asdict())
        for structure, criteria in choice.candidates
    )
