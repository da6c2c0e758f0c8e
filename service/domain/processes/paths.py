"""A model's paths from a given start. `simulate` feeds this noise; `theory` feeds it zeros and unit impulses."""

import math

import numpy as np

from service.domain.numerics.kernels import Floats
from service.domain.processes import arma
from service.domain.processes.model import Initial, Model
from service.errors import Unanswerable


def coefficients(model: Model) -> tuple[Floats, Floats]:
    return np.array(model.ar, dtype=np.float64), np.array(model.ma, dtype=np.float64)


def mean_reversion(model: Model) -> float:
    """1 - ar[1] - … - ar[p], which turns a mean into an intercept."""
    return math.fsum([1.0, *(-value for value in model.ar)])


def stationary_level(model: Model) -> float:
    """The mean of a stationary ARMA part (the drift, if it is integrated), however it was given."""
    if model.intercept is not None:
        return model.intercept / mean_reversion(model)
    return model.mean or model.drift or 0.0


def start_of(model: Model, initial: Initial | None) -> Initial:
    """The start that was given, checked against the model, or zeros."""
    order = len(model.ar) + model.d
    if initial is None:
        return Initial(at="before", values=[0.0] * order)
    if len(initial.values) != order:
        raise Unanswerable(
            "wrong_initial_length",
            f"This model starts from p + d = {order} values, and initial has {len(initial.values)}.",
            "/initial/values",
        )
    return initial


def from_start(model: Model, at: str, start: Floats, innovations: Floats) -> Floats:
    """Y(1..n) for each row of `start` (p + d values) and `innovations` (e(1-q..n))."""
    ar, ma = coefficients(model)
    order, n = start.shape[1], innovations.shape[1] - len(ma)
    given = order if at == "first" else 0
    if n <= given:
        return np.ascontiguousarray(start[:, :n])
    history, ends = start, []
    for _ in range(model.d):
        ends.append(history[:, -1:])
        history = np.diff(history)
    level: float | Floats = model.mean or model.drift or 0.0
    if model.slope:
        level = level + model.slope * np.arange(given - order + 1.0, n + 1)
        history, level = history - level[:order], level[order:]
    else:
        history = history - level
    paths = arma.recurse(ar, ma, model.intercept or 0.0, history, np.ascontiguousarray(innovations[:, given:]))
    paths += level
    for end in reversed(ends):
        paths[:, :1] += end
        np.cumsum(paths, axis=1, out=paths)
    return np.concatenate((start, paths), axis=1) if given else paths


def stationary_history(ar: Floats, ma: Floats, white: Floats) -> Floats:
    """X(1-p..0) with the stationary covariances, from p + q white values a row, of which the last q are e(1-q..0).

    X is a moving average of a pure AR process U. Each of U's first p values is its best prediction from those before
    plus an error of the right size, which is the exact stationary law when the noise is Gaussian.
    """
    p, q = len(ar), len(ma)
    steps = arma.predictors(ar) or []
    pure = white[:, :p] * np.sqrt(arma.prediction_variances(steps)[:p])
    for t in range(1, p):
        pure[:, t] += pure[:, t - 1 :: -1] @ steps[t - 1]
    none = np.empty(0)
    later = arma.recurse(ar, none, 0.0, pure, np.ascontiguousarray(white[:, p : p + q]))
    return arma.recurse(none, ma, 0.0, np.empty((len(white), 0)), np.concatenate((pure, later), axis=1))


def trend_line(model: Model, times: Floats) -> Floats:
    """The mean at `times` of a model that is stationary about a level or a line."""
    return stationary_level(model) + (model.slope or 0.0) * times
