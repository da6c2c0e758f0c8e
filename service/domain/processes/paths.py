"""A process's paths from its start. `simulate` feeds these noise; `theory` feeds them zeros and unit impulses."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from service.domain.deadline import checkpoint
from service.domain.numerics import levinson
from service.domain.numerics.kernels import Floats
from service.domain.processes import arma
from service.domain.processes.model import Initial, Model
from service.domain.processes.process import Process, without_terms
from service.errors import Unanswerable


@dataclass(frozen=True)
class Start:
    """How a path begins, with `values` on the scale of the process."""

    kind: Literal["before", "first", "stationary"]
    """`before` and `first` are as in `Initial`. With `stationary`, the values are the first ones, as many as the
    differences take, and the ARMA part goes on from its stationary state."""
    values: Floats
    sd: float = 0.0

    @property
    def given(self) -> int:
        """How many of the path's first values are these."""
        return 0 if self.kind == "before" else len(self.values)


def start_of(process: Process, initial: Initial | None) -> Start:
    """The request's start if it has one, else the model's, else the stationary state if there is one, else zeros."""
    model = process.model
    order = model.ar_degree + sum(model.differences)
    if initial is not None:
        _check(initial, model, order)
        first = 1 if initial.at == "first" else 1 - order
        return Start(initial.at, without_terms(model, np.array(initial.values), first), initial.sd)
    if model.start or process.settles:
        return Start("stationary", without_terms(model, np.array(model.start)))
    return Start("before", np.zeros(order))


def _check(initial: Initial, model: Model, order: int) -> None:
    if len(initial.values) != order:
        formula = "p + d + (P + D) * period" if model.seasonal else "p + d"
        detail = f"This model starts from {formula} = {order} values, and initial has {len(initial.values)}."
        raise Unanswerable("wrong_initial_length", detail, "/initial/values")
    if model.log and any(value <= 0 for value in initial.values):
        detail = "The initial values are in the units of Y, so for a model of the logarithm they must be above 0."
        raise Unanswerable("initial_not_positive", detail, "/initial/values")


def _differenced(values: Floats, lags: tuple[int, ...]) -> tuple[Floats, list[Floats]]:
    """Each row's differences, and for each difference the last values from which it is undone."""
    ends = []
    for lag in lags:
        ends.append(values[:, -lag:])
        values = values[:, lag:] - values[:, :-lag]
    return values, ends


def _undo_differences(paths: Floats, ends: list[Floats]) -> None:
    for end in reversed(ends):
        lag = end.shape[1]
        paths[:, :lag] += end[:, : paths.shape[1]]
        arma.integrate(paths, lag)


def from_values(process: Process, given: int, values: Floats, innovations: Floats) -> Floats:
    """The process at 1..n, for each row of `values`, which end at t = `given`, and of `innovations`, e(1-q..n)."""
    model = process.model
    order, n = values.shape[1], innovations.shape[1] - len(process.ma)
    if n <= given:
        return values[:, :n].copy()
    history, ends = _differenced(values, model.differences)
    earlier = later = np.full(1, model.mean or model.drift or 0.0)
    if model.slope:
        earlier, later = np.split(earlier + model.slope * np.arange(given - order + 1.0, n + 1), [order])
    innovations = np.ascontiguousarray(innovations[:, given:])
    paths = arma.recurse(process.ar, process.ma, model.intercept or 0.0, history - earlier, innovations)
    paths += later
    _undo_differences(paths, ends)
    return np.concatenate((values, paths), axis=1) if given else paths


def from_state(process: Process, first: Floats, history: Floats, innovations: Floats) -> Floats:
    """The process at 1..n from its `first` values, for each row of the ARMA part's `history` and of e(1-q..n)."""
    given, n = len(first), innovations.shape[1] - len(process.ma)
    first = np.tile(first, (len(history), 1))
    if n <= given:
        return first[:, :n].copy()
    constant = 0.0 if process.stable else process.model.intercept or 0.0
    paths = arma.recurse(process.ar, process.ma, constant, history, np.ascontiguousarray(innovations[:, given:]))
    paths += process.trend(np.arange(given + 1.0, n + 1))
    if not given:
        return paths
    _undo_differences(paths, _differenced(first, process.model.differences)[1])
    return np.concatenate((first, paths), axis=1)


def stationary_history(process: Process, white: Floats) -> Floats:
    """X(1-p..0) with the stationary covariances, from p + q white values a row, of which the last q are e(1-q..0).

    X is a moving average of a pure AR process U. Each of U's first p values is its best prediction from those before
    plus an error of the right size, which is the exact stationary law when the noise is Gaussian. An unstable AR has
    no such law, and gets zeros.
    """
    ar, ma, p = process.ar, process.ma, len(process.ar)
    if not process.stable:
        return np.zeros((len(white), p))
    predictors = levinson.predictors(ar)
    pure = white[:, :p] * np.sqrt(arma.prediction_variances(predictors.diagonal())[:p])
    for t in range(1, p):
        checkpoint()
        pure[:, t] += pure[:, t - 1 :: -1] @ predictors[t - 1, :t]
    none = np.empty(0)
    later = arma.recurse(ar, none, 0.0, pure, np.ascontiguousarray(white[:, p:]))
    return arma.recurse(none, ma, 0.0, np.empty((len(white), 0)), np.concatenate((pure, later), axis=1))


def noiseless(process: Process, start: Start, n: int) -> Floats:
    """The process at 1..n when every innovation is zero, which is its mean."""
    innovations = np.zeros((1, len(process.ma) + n))
    if start.kind == "stationary":
        paths = from_state(process, start.values, np.zeros((1, len(process.ar))), innovations)
    else:
        paths = from_values(process, start.given, start.values[None], innovations)
    return np.asarray(paths[0])
