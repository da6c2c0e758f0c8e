"""Forecasts: the filter run on past the end of the series, as if over a gap, and the way back to the units sent.

A difference among the transforms is folded into the model's own, so that the intervals of its sums are exact and a gap
among the last values does no harm.
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import fft, special

from service.domain.deadline import checkpoint
from service.domain.modelling.estimation.design import innovations, sample_of
from service.domain.modelling.estimation.estimate import Estimate
from service.domain.modelling.estimation.garch import GarchEstimate
from service.domain.modelling.specification import Specification
from service.domain.numerics.kernels import Floats
from service.domain.processes import arma
from service.domain.processes.structure import Structure, differenced
from service.domain.results import Note
from service.domain.series.inverses import Change, Difference, Inverse, Rescaling, interpolated
from service.domain.series.series import Series
from service.domain.series.timeline import Timeline
from service.domain.series.transforms import apply
from service.errors import Unanswerable, listed

LARGEST_STATE = 400  # the filter is quadratic in this, so longer differences are undone by simulation
REMEMBERED = 20_000  # the filter starts this many steps before the end; only a unit MA root remembers more
MOST_PATHS, FEWEST_PATHS, SIMULATED_VALUES = 20_000, 500, 2_000_000


@dataclass(frozen=True)
class Prediction:
    """What lies ahead, on the last scale on which it is normal or Student's t; `inverses` lead on to the sent one."""

    mean: Floats
    std_dev: Floats
    response: Floats  # to an innovation, which sets how the errors at different steps go together
    inverses: tuple[Inverse, ...]
    df: float | None = None

    def restored(self, ahead: Floats) -> Floats:
        """Paths on this scale, in the units that were sent."""
        with np.errstate(over="ignore", invalid="ignore"):
            for inverse in reversed(self.inverses):
                ahead = inverse.invert(ahead)
        return ahead

    def _standard_quantiles(self, probabilities: Floats) -> Floats:
        if self.df is None:
            return np.asarray(special.ndtri(probabilities))
        return np.asarray(special.stdtrit(self.df, probabilities) * np.sqrt(1 - 2 / self.df))

    def limits(self, alpha: float) -> tuple[Floats, Floats]:
        """The ends of the 1 - `alpha` intervals, in the units that were sent."""
        horizon = len(self.mean)
        if any(isinstance(inverse, Change) and inverse.lag < horizon for inverse in self.inverses):
            # What builds up after a logarithm or a ratio has no closed form.
            paths = self.restored(self.mean + self.std_dev * self._standard_paths())
            ends = np.quantile(paths, [alpha / 2, 1 - alpha / 2], axis=0, method="nearest")
        else:
            reach = self.std_dev * self._standard_quantiles(np.array([[alpha / 2]]))
            ends = np.sort(self.restored(self.mean + np.concatenate((reach, -reach))), axis=0)
        return ends[0], ends[1]

    def _standard_paths(self) -> Floats:
        """Errors of variance 1. Each step's shocks are evenly spaced quantiles, shuffled alike in every reply."""
        checkpoint()
        horizon = len(self.mean)
        count = min(max(SIMULATED_VALUES // horizon, FEWEST_PATHS), MOST_PATHS)
        evenly = self._standard_quantiles((np.arange(count) + 0.5) / count)
        shocks = np.random.default_rng(0).permuted(np.tile(evenly, (horizon, 1)), axis=1).T
        size = fft.next_fast_len(2 * horizon, real=True)
        errors = fft.irfft(fft.rfft(shocks, size) * fft.rfft(self.response, size), size)[:, :horizon]
        return np.asarray(errors / np.sqrt(np.cumsum(self.response**2)))


class _Folding(NamedTuple):
    """The values before some last linear transforms, those transforms, and the ones that remain to be undone."""

    values: Floats
    folded: tuple[Rescaling | Difference, ...]
    remaining: tuple[Inverse, ...]


def _fold(series: Series, structure: Structure) -> _Folding:
    inverses, start_up = series.origin.inverses, structure.start_up
    to_sent_end = np.append(series.values, np.full(series.origin.overhang, np.nan))
    folding, linear = _Folding(to_sent_end, (), inverses), list[Rescaling | Difference]()
    for inverse in reversed(inverses):
        if not isinstance(inverse, Rescaling | Difference):
            break
        linear.insert(0, inverse)
        if isinstance(inverse, Difference):
            start_up += inverse.lag
            if structure.state_size(start_up) > LARGEST_STATE:
                break
            folding = _Folding(inverse.before, tuple(linear), inverses[: -len(linear)])
    return folding


def require_future(series: Series, horizon: int) -> None:
    """Refuse a forecast for which some regressor's values are not known."""
    ahead = slice(series.origin.overhang, series.origin.overhang + horizon)
    future = series.origin.future_regressors
    lacking = [name for name in series.regressors if np.isfinite(future.get(name, np.empty(0))[ahead]).sum() < horizon]
    if lacking:
        raise Unanswerable(
            "no_future_regressors",
            f"A forecast of {horizon} steps needs the next {horizon} values of {listed(lacking)}. A table gives "
            "them as last rows with the response blank.",
            "/future_regressors",
        )


def predict(specification: Specification, estimate: Estimate, horizon: int, uncertain_terms: bool) -> Prediction:
    """With `uncertain_terms`, the variances include the error in the terms' coefficients."""
    series, structure = specification.series, estimate.structure
    require_future(series, horizon)
    values, folded, remaining = _fold(series, structure)
    lags = (*structure.lags, *(step.lag for step in folded if isinstance(step, Difference)))
    steps = min(len(series.values) + series.origin.overhang - structure.start_up, REMEMBERED)
    known = interpolated(values)[-steps - sum(lags) :]
    gaps = np.append(np.isnan(values[-len(known) :]), np.ones(horizon, bool))

    # The last value is the placeholder for those ahead, and the filter says how far each is from its prediction.
    response, unit = np.append(known, np.full(horizon, known[-1])), specification.scale
    for step in folded:
        response = step.forward(response, horizon)
        unit *= step.scale if isinstance(step, Rescaling) else 1
    response = differenced((response - specification.level) / specification.scale, structure.lags)
    stop = len(series.values) + series.origin.overhang + horizon
    terms = specification.columns(stop - len(response), stop)[estimate.design.kept]
    rest = (response - estimate.coefficients @ terms)[None]
    sample, _ = sample_of(np.concatenate((terms, rest)) if uncertain_terms else rest, gaps, lags)
    errors, variances, _ = innovations(sample, structure, estimate.point, sample.columns)

    starts, relative, ahead = errors[: sample.unknown_starts], variances[-horizon:], errors[:, -horizon:]
    if len(starts):
        seen = starts[:, ~sample.gaps]
        effects = np.linalg.solve(seen @ seen.T, starts[:, -horizon:])
        ahead = (ahead - errors[:, ~sample.gaps] @ seen.T @ effects)[len(starts) :]
        relative = relative + (effects * starts[:, -horizon:]).sum(axis=0)
    impulse = arma.impulse_response(*structure.multiplied(estimate.factors), 0, horizon - 1)
    for lag in lags:
        arma.integrate(impulse, lag)
    variance = estimate.forecast_variances(relative, impulse)
    if uncertain_terms:
        variance = variance + (ahead[:-1] * (estimate.coefficient_covariance @ ahead[:-1])).sum(axis=0)
    with np.errstate(over="ignore"):
        mean, std_dev = known[-1] - unit * ahead[-1], unit * np.sqrt(np.maximum(variance, 0))
    return Prediction(mean, std_dev, impulse, remaining, estimate.df if isinstance(estimate, GarchEstimate) else None)


def future_times(series: Series, horizon: int) -> Timeline | None:
    """The times after the end of the series that was sent."""
    future = series.time and series.time.future(series.origin.overhang + horizon)
    return future and future[series.origin.overhang :]


def not_undone(series: Series) -> tuple[str, ...]:
    """The transforms that a forecast is still of, because the last of them has no inverse."""
    return series.transform[: len(series.transform) - len(series.origin.inverses)]


def in_forecast_units(series: Series) -> Series:
    """The series as it was sent, after any transforms that cannot be undone."""
    return reduce(apply, not_undone(series), series.origin.sent or series)


def unit_notes(series: Series) -> list[Note]:
    if not (steps := not_undone(series)):
        return []
    message = f"{steps[-1]} cannot be undone, so the forecast is of the series after {', '.join(steps)}."
    return [Note("forecast_of_transformed", message)]
