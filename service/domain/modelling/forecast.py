"""Forecasts: the filter run on past the end of the series, as if over a gap."""

import numpy as np

from service.domain.analyses.significance import normal_quantile
from service.domain.modelling.estimation.estimate import ArmaEstimate
from service.domain.modelling.specification import Specification
from service.domain.results import MaybeFloat, result


@result
class ForecastRow:
    """One step ahead. The interval is normal, and takes the fitted parameters as known."""

    step: int
    """Steps after the last value, from 1."""
    time: str | float | None
    """Its time, where the series has regular times."""
    mean: MaybeFloat
    """The expected value."""
    lower: MaybeFloat
    """The lower end of the 1 - `alpha` interval."""
    upper: MaybeFloat
    """The upper end."""


def forecast(specification: Specification, estimate: ArmaEstimate, horizon: int, alpha: float) -> list[ForecastRow]:
    if not horizon:
        return []
    problem, series = estimate.problem, specification.series
    errors, variances = problem.innovations(estimate.point, len(estimate.ar), estimate.adjustment, horizon)
    path = np.dot(estimate.coefficients, specification.design(len(series.values), len(series.values) + horizon))
    for times in reversed(range(problem.d)):
        path = np.diff(problem.tail, times)[-1] + path.cumsum()
    path -= problem.scale * errors[-horizon:]
    reach = normal_quantile(alpha) * np.sqrt(np.maximum(estimate.forecast_variances(variances[-horizon:]), 0))
    with np.errstate(over="ignore"):
        columns = specification.level + specification.standard.scale * np.array([path, path - reach, path + reach])
    future = series.time and series.time.future(horizon)
    labels = map(future.label, range(horizon)) if future else [None] * horizon
    return list(map(ForecastRow, range(1, horizon + 1), labels, *columns.tolist()))
