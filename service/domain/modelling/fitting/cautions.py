"""What a careful analyst would say about a fitted model."""

import numpy as np

from service.advice import Advice
from service.domain.analyses.acf import correlogram
from service.domain.analyses.portmanteau import Portmanteau
from service.domain.modelling.estimation.estimate import Estimate
from service.domain.modelling.estimation.garch import GarchEstimate
from service.domain.modelling.fitted import FittedModel
from service.domain.modelling.remarks import span
from service.domain.modelling.seasons.find import find_seasons
from service.domain.processes import arma
from service.domain.processes.structure import LONGEST_SEASONAL
from service.domain.results import Note
from service.domain.series.series import Series
from service.errors import listed

NEAR_CIRCLE = 1.01
NEAR_CANCELLING = 0.1  # the distance between inverse roots
NEAR_REAL = 0.05  # the angle of a root, in radians
NEAR_INTEGRATED = 0.999  # alpha + beta
VALUES_PER_PARAMETER = 5
ALMOST_DETERMINISTIC = 1e-5  # sigma, as a share of what the differences and terms leave
SEASON_WINDOW, ECHO_WINDOW, LONGEST_ECHO = 50_000, 2_000, 400
ECHO = 3.3  # standard errors: noise passes this at one of 400 lags about one time in six


def _root_cautions(estimate: Estimate) -> list[Note]:
    notes, ar, ma = [], arma.roots(-estimate.factors.ar), arma.roots(estimate.factors.ma)
    if len(ar) and abs(ar[0]) < NEAR_CIRCLE:
        is_real = abs(np.angle(ar[0])) < NEAR_REAL
        cause = "may need another difference" if is_real else "may have a season or a fixed cycle"
        message = f"An AR root has modulus {abs(ar[0]):.4f}, at the edge of stationarity. The series {cause}."
        notes.append(Note("ar_root_near_boundary", message))
    if len(ma) and abs(ma[0]) < NEAR_CIRCLE:
        message = (
            f"An MA root has modulus {abs(ma[0]):.4f}, at the edge of invertibility. "
            "The series may have been differenced once too often, or the order may be too high."
        )
        notes.append(Note("ma_root_near_boundary", message))
    if len(ar) and len(ma) and (distance := np.abs(1 / ar[:, None] - 1 / ma).min()) < NEAR_CANCELLING:
        message = (
            f"An AR root and an MA root nearly cancel (their inverses are {distance:.2g} apart), so the coefficients "
            "are poorly determined. A lower p and q may fit about as well."
        )
        notes.append(Note("near_cancelling_roots", message))
    if estimate.on_boundary.seasonal_ma.any():
        message = (
            "A seasonal MA root lies on the unit circle, where it has no standard error. "
            "That is how a seasonal pattern that never changes shows."
        )
        notes.append(Note("fixed_season", message))
    return notes


def _garch_cautions(fitted: FittedModel, estimate: GarchEstimate) -> list[Note]:
    notes = []
    if estimate.alpha + estimate.beta > NEAR_INTEGRATED:
        message = "alpha + beta is at or near 1: changes in variance hardly fade, and sigma is poorly determined."
        notes.append(Note("garch_near_boundary", message))
    if not estimate.alpha:
        message = "There is no volatility clustering, so alpha and beta are 0 and the variance is constant."
        notes.append(Note("no_arch_effect", message, Advice("Fit constant variance", {"noise": "gaussian"})))
    if not fitted.holds_omega:
        message = "omega is past the range of float64 in the series' units, so it is given as a share of sigma squared."
        notes.append(Note("omega_rescaled", message))
    return notes


def _without_errors(estimate: Estimate) -> Note:
    reason = "the likelihood is flat in some direction, so its Hessian has no inverse"
    if estimate.on_boundary.ma.any():
        reason = "an MA root lies on the unit circle, where the usual theory does not hold"
    elif isinstance(estimate, GarchEstimate) and not estimate.alpha:
        reason = "alpha is 0, so nothing determines beta"
    return Note("no_standard_errors", f"Standard errors are null: {reason}.")


def cautions(fitted: FittedModel) -> list[Note]:
    estimate = fitted.estimate
    notes, n = _root_cautions(estimate), estimate.design.n
    if not estimate.converged:
        message = "The search stopped while the likelihood was still rising slowly. A lower order is easier to fit."
        notes.append(Note("not_converged", message))
    if n < VALUES_PER_PARAMETER * estimate.size:
        notes.append(
            Note("few_values", f"{n} values are few for {estimate.size} parameters, so the estimates are rough.")
        )
    if estimate.sigma < ALMOST_DETERMINISTIC * estimate.design.scale:
        message = "The model predicts the series almost exactly, so it looks deterministic rather than random."
        notes.append(Note("almost_deterministic", message))
    if isinstance(estimate, GarchEstimate):
        notes += _garch_cautions(fitted, estimate)
    if estimate.covariance is None:
        notes.append(_without_errors(estimate))
    if absorbed := fitted.specification.absorbed:
        message = f"The chosen trend and differences already account for {listed(absorbed)}, which was left out."
        notes.append(Note("regressor_absorbed", message))
    if fitted.series.regressors:
        message = "The model object describes the series with every regressor at zero; their effects are in the rows."
        notes.append(Note("regressors_not_in_model", message))
    return notes


def _may_hold_season(fitted: FittedModel, residuals: Series, test: Portmanteau | None) -> bool:
    """A search costs more than a small fit, so it takes some sign: from the calendar, the test, or a far lag."""
    if expected := {period for period in fitted.series.periods if 2 * period <= len(fitted.series.values)}:
        return not expected <= set(fitted.periods)
    if test is None or test.reject:
        return test is not None
    latest = residuals.take(slice(-ECHO_WINDOW, None))
    sample = correlogram(latest.centered(), min(latest.n // 3, LONGEST_ECHO))
    return bool((sample.acf > ECHO * sample.robust_error).any())


def season_left(fitted: FittedModel, test: Portmanteau | None) -> list[Note]:
    """For a model that was given."""
    series = fitted.series
    residuals = Series(fitted.residuals, series.time, transform=series.transform).trimmed()
    if not _may_hold_season(fitted, residuals, test):
        return []
    seasons = find_seasons(residuals.take(slice(-SEASON_WINDOW, None)))
    if not seasons:
        return []
    period = seasons[0].period
    if period == int(period) and period <= LONGEST_SEASONAL and not fitted.structure.is_seasonal:
        advice = Advice("Add a seasonal part", {"seasonal_order": (0, 1, 1), "period": period})
    else:
        periods = sorted({*fitted.periods, *(season.period for season in seasons)})
        advice = Advice("Add a cycle", {"period": tuple(periods)})
    message = f"The residuals have a season of {span(series, period)}, which this model does not hold."
    return [Note("season_left", message, advice if period not in fitted.periods else None)]
