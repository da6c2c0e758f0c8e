"""An ARIMA model of given or chosen order, with its standard errors, residual test and forecasts."""

import math
from typing import Literal

import numpy as np
from scipy import special

from service.domain.analyses.portmanteau import Portmanteau, ljung_box
from service.domain.modelling.cautions import cautions
from service.domain.modelling.estimation import garch
from service.domain.modelling.estimation.estimate import ArmaEstimate, estimate
from service.domain.modelling.estimation.search import Search
from service.domain.modelling.forecast import ForecastRow, forecast
from service.domain.modelling.selection import Choice, Selector, attempt
from service.domain.modelling.specification import Specification, Trend, terms
from service.domain.processes.model import Model
from service.domain.results import Analysis, GappedArray, MaybeFloat, Note, result
from service.domain.series.series import Series
from service.errors import Unanswerable

NoiseKind = Literal["gaussian", "garch"]
Order = tuple[int, int, int]
SHORTEST_TO_CHOOSE = 6
CLOSE_CALL = 2.0  # in BIC


@result
class Parameter:
    """One estimated parameter."""

    name: str
    """`ar1`, …, `ma1`, …, then `mean`, `slope` or `drift`, then `omega`, `alpha` and `beta` for GARCH noise."""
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
    log_likelihood: MaybeFloat
    """Its maximum log likelihood."""
    aic: MaybeFloat
    """Its AIC."""
    aicc: MaybeFloat
    """Its AICc."""
    bic: MaybeFloat
    """Its BIC, by which the order is chosen."""


@result
class Fit(Analysis):
    """A fitted ARIMA model."""

    name: str
    """What a textbook calls the model."""
    model: Model
    """The model, as `simulate` and `theory` take it."""
    order: Order
    """p, d and q."""
    trend: Trend
    """`constant` is a mean with d = 0 and a drift otherwise; `linear` is a mean and a slope."""
    noise: NoiseKind
    """The kind of innovations."""
    mean: float | None
    """The level, or the trend's value at t = 0; null for an integrated model."""
    intercept: MaybeFloat
    """The constant in Y(t) = intercept + ar[1] Y(t-1) + …, or in that equation for the differences. It is not the
    mean, unless there are no AR terms."""
    sigma: float
    """The standard deviation of the innovations, by maximum likelihood."""
    rows: list[Parameter]
    """A row for each parameter but sigma."""
    log_likelihood: float
    """The exact Gaussian log likelihood, given the first d values."""
    aic: float
    """Akaike's criterion, counting the variance as a parameter."""
    aicc: MaybeFloat
    """AIC corrected for short series."""
    bic: float
    """Schwarz's criterion."""
    candidates: list[Candidate]
    """The orders tried, least BIC first; empty if the order was given."""
    ljung_box: Portmanteau | None
    """The test of the residuals, on p + q fewer degrees of freedom; null where a note gives the reason."""
    horizon: int
    """Steps forecast."""
    alpha: float
    """The significance level of the test; intervals cover 1 - `alpha`."""
    forecast: list[ForecastRow]
    """A row for each step ahead."""
    residuals: GappedArray | None
    """With `include_residuals`, the one-step errors, one for each value: null at gaps and for the first d values."""


def _criteria(log_likelihood: float, size: int, n: int) -> tuple[float, float, float, float]:
    aic = 2 * size - 2 * log_likelihood
    correction = 2 * size * (size + 1) / (n - size - 1) if n > size + 1 else math.nan
    return log_likelihood, aic, aic + correction, size * math.log(n) - 2 * log_likelihood


def _candidates(choice: Choice, final: Search) -> list[Candidate]:
    """Each order at the best maximum that either search found for it or for an order nested in it."""
    specification, pilot = choice.specification, choice.specification.search.pilot
    n, others = pilot.problem.n, len(specification.terms) + 1
    units = n * (math.log(pilot.problem.scale) + math.log(specification.standard.scale))
    maxima = [*pilot.found.items(), *final.pilot.found.items()]
    found = []
    for p, q in choice.tried:
        loss = min(float(maximum.loss) for (i, j), maximum in maxima if i <= p and j <= q)
        found.append(Candidate((p, specification.d, q), *_criteria(-loss - units, p + q + others, n)))
    return sorted(found, key=lambda candidate: candidate.bic)


def choice_notes(choice: Choice) -> list[Note]:
    notes, search = [], choice.specification.search
    if search.pilot is not search:
        message = (
            f"p and q were chosen on a stretch of {search.pilot.problem.n:,} values. "
            "The reported model was then fitted to the whole series."
        )
        notes.append(Note("order_from_part", message))
    if choice.margin < CLOSE_CALL:
        message = "A model with another number of differences fits almost as well, so d is uncertain."
        notes.append(Note("differencing_uncertain", message))
    return notes


def _parameters(specification: Specification, found: ArmaEstimate) -> list[Parameter]:
    p, _, q = found.order
    scale, size = specification.standard.scale, len(found.parameters)
    names = [*(f"ar{i + 1}" for i in range(p)), *(f"ma{i + 1}" for i in range(q)), *specification.terms]
    own, values = slice(p + q, len(names)), found.parameters
    conversion, units = np.eye(size), np.ones(size)
    conversion[own, own], units[own] = specification.conversion(), scale
    values[own] = list(specification.deterministic(found).values())
    covariance = np.full((size, size), np.nan) if found.covariance is None else found.covariance
    with np.errstate(all="ignore"):
        errors = np.sqrt((conversion @ covariance @ conversion.T).diagonal()) * units
        ratios = values / errors
        if size > len(names):
            names += ["omega", "alpha", "beta"]
            values[-3], errors[-3] = values[-3] * scale * scale, errors[-3] * scale * scale
    return list(map(Parameter, names, values.tolist(), errors.tolist(), (2 * special.ndtr(-abs(ratios))).tolist()))


def _intercept(model: Model) -> float:
    """With a slope, the lagged trend values add to the constant."""
    lagged = sum(lag * coefficient for lag, coefficient in enumerate(model.ar, 1))
    return (model.mean or model.drift or 0.0) * (1 - sum(model.ar)) + (model.slope or 0.0) * lagged


def _specify(series: Series, order: Order, trend: Trend | None, extra: int) -> Specification:
    p, d, q = order
    trend = ("none" if d == 2 else "constant") if trend is None else "none" if (d, trend) == (2, "linear") else trend
    needed = p + d + q + len(terms(d, trend)) + 2 + extra
    return Specification(series, series.standardized(needed, f"This ARIMA({p},{d},{q}) model"), d, trend)


def fit(
    series: Series,
    order: Order | None = None,
    trend: Trend | None = None,
    noise: NoiseKind = "gaussian",
    horizon: int = 0,
    include_residuals: bool = False,
    lags: int | None = None,
    alpha: float = 0.05,
) -> Fit:
    """Fit by exact Gaussian likelihood. Without `order`, choose d, p and q, and the trend unless it is given."""
    series, choice, clustered = series.trimmed(), None, noise == "garch"
    notes = list(series.notes)
    if clustered:
        series.require(garch.SHORTEST, "A GARCH model")
    if order is None:
        standard = series.standardized(SHORTEST_TO_CHOOSE, "Choosing an order")
        choice = Selector(series, standard, robust=clustered).choose(trend)
        specification, p, q = choice.specification, choice.p, choice.q
        notes += choice_notes(choice)
    else:
        specification, p, q = _specify(series, order, trend, 2 * clustered), order[0], order[2]
    if specification.d == 2 and trend not in (None, specification.trend):
        notes.append(Note("trend_absorbed", "Differencing twice removes a level and a slope, so none was estimated."))
    search = Search(specification.problem)
    found = estimate(search, p, q)
    if clustered:
        found = garch.estimate_garch(found)
    model, n, scale = specification.model(found), found.problem.n, specification.standard.scale
    notes += cautions(found)

    errors = Series(found.standardized_residuals, rounding=series.resolution / scale)
    test = attempt(ljung_box, errors, lags, p + q, "ljung_box", alpha)
    if isinstance(test, Unanswerable):
        notes.append(Note("no_residual_test", f"The residuals were not tested. {test.detail}"))
    residuals = None
    if include_residuals:
        with np.errstate(over="ignore"):
            residuals = np.concatenate((np.full(specification.d, np.nan), found.residuals * scale))
    return Fit(
        series.data,
        tuple(notes),
        model.name,
        model,
        found.order,
        specification.trend,
        noise,
        None if model.d else model.mean or 0.0,
        _intercept(model),
        model.innovation_std_dev,
        _parameters(specification, found),
        *_criteria(found.log_likelihood - n * math.log(scale), found.size, n),
        _candidates(choice, search) if choice else [],
        None if isinstance(test, Unanswerable) else test,
        horizon,
        alpha,
        forecast(specification, found, horizon, alpha),
        residuals,
    )
