"""ARIMA with GARCH(1,1) innovations, all parameters by one Gaussian likelihood (Bollerslev, 1986).

A point is the ARMA point, the regression coefficients, log omega, then angles whose squared sines are alpha + beta
and alpha's share of it.
"""

import math
from dataclasses import dataclass

import numpy as np

from service.domain.deadline import checkpoint
from service.domain.modelling.estimation.estimate import ArmaEstimate, hessian_steps
from service.domain.modelling.estimation.likelihood import OBSERVED, PATTERN, Pattern, run_filter
from service.domain.modelling.estimation.problem import Problem, polynomials
from service.domain.modelling.estimation.search import SEARCH_VALUES
from service.domain.modelling.lazy import lazy
from service.domain.numerics.kernels import FLOAT, MATRIX, OUT_VECTOR, Floats, kernel
from service.domain.numerics.lanes import LANES, lane, load, spread
from service.domain.numerics.optimiser import Descent, derivatives, hessian_stencil, inverse_hessian
from service.domain.processes import arma

SHORTEST = 30
MAX_PERSISTENCE = 1 - 1e-6  # a model needs a finite variance
LOG_OMEGA = (-35.0, 10.0)
# Pairs of alpha + beta and alpha. The first is the Gaussian model, which is nested in this one.
STARTS = [(0, 0), (0.3, 0.25), (0.6, 0.15), (0.8, 0.4), (0.9, 0.05), (0.9, 0.15), (0.98, 0.03), (0.98, 0.1)]


@kernel(MATRIX, PATTERN, MATRIX, FLOAT, OUT_VECTOR)
def _recurse(errors: Floats, pattern: Pattern, garch: Floats, backcast: float, variances: Floats) -> Floats:
    """In lanes, the sum of log h + e^2 / h. `variances` receives the first lane's h, and the next one after them."""
    omega, alpha, beta = load(garch, 0), load(garch, 1), load(garch, 2)
    variance, product, squares = omega + (alpha + beta) * backcast, spread(1.0), spread(0.0)
    totals = np.zeros(LANES)
    for t in range(len(pattern)):
        variances[t] = lane(variance, 0)
        square = variance  # what is expected of an innovation that was not seen
        if pattern[t] == OBSERVED:
            square = load(errors, t) * load(errors, t)
            product, squares = product * variance, squares + square / variance
        variance = omega + alpha * square + beta * variance
        if t % 16 == 15 or t == len(pattern) - 1:
            for i in range(LANES):
                totals[i] += np.log(lane(product, i)) + lane(squares, i)
            product, squares = spread(1.0), spread(0.0)
    variances[len(pattern)] = lane(variance, 0)
    return totals


def _garch(points: Floats) -> Floats:
    """Omega, alpha and beta at each point."""
    persistence, share = MAX_PERSISTENCE * np.sin(points[:, -2]) ** 2, np.sin(points[:, -1]) ** 2
    return np.column_stack((np.exp(points[:, -3].clip(*LOG_OMEGA)), persistence * share, persistence * (1 - share)))


class _Likelihood:
    """Minus the log likelihood at some points, less a constant. It keeps the conditional variances of the last call."""

    def __init__(self, problem: Problem, gaussian: ArmaEstimate) -> None:
        self.problem, self.p, self.size = problem, len(gaussian.ar), len(gaussian.point)
        self.errors, self.variances = np.empty((len(problem.pattern), LANES)), np.empty(len(problem.pattern) + 1)
        # The variance before the first value is that of the `arch` package: the first squares, with fading weights.
        opening = problem.part_between(0, int(np.searchsorted((problem.pattern == OBSERVED).cumsum(), 75)) + 1)
        first = opening.innovations(gaussian.point, self.p, gaussian.adjustment).errors[opening.pattern == OBSERVED]
        self.backcast = float(np.average(first**2, weights=0.94 ** np.arange(len(first))))

    def __call__(self, points: Floats) -> Floats:
        d, columns, pattern, _ = self.problem.arguments
        losses = []
        for first in range(0, len(points), LANES):
            checkpoint()
            group = points[np.minimum(np.arange(first, first + LANES), len(points) - 1)]
            mix = np.ones((len(columns), LANES))
            mix[:-1] = -group[:, self.size : -3].T
            own = group[:, : self.size].copy()
            _, log_variances = run_filter(own, self.p, d, columns, pattern, mix, self.errors, self.variances)
            totals = _recurse(self.errors, pattern, _garch(group).T.copy(), self.backcast, self.variances)
            losses.append((totals + log_variances) / 2)
        found = np.concatenate(losses)[: len(points)]
        return np.where(np.isfinite(found), found, np.inf)

    def steps(self, point: Floats) -> Floats:
        return hessian_steps(point, self.p)

    def inverse_hessian(self, point: Floats) -> Floats | None:
        return inverse_hessian(self(hessian_stencil(point, self.steps(point))), self.steps(point))

    def descend(self, start: Floats, inverse: Floats | None = None, tolerance: float = 1e-7) -> Descent:
        inverse = self.inverse_hessian(start) if inverse is None else inverse
        inverse = np.eye(len(start)) / self.problem.n if inverse is None else inverse
        return Descent.starting(start, inverse, 200 if self.problem.n <= SEARCH_VALUES else 60).finish(self, tolerance)


@dataclass(frozen=True)
class GarchEstimate(ArmaEstimate):
    """`sigma` is the unconditional standard deviation, and `variances` the conditional variances and the next one."""

    garch: Floats
    variances: Floats
    joint_point: Floats
    likelihood: _Likelihood

    @property
    def parameters(self) -> Floats:
        return np.concatenate((super().parameters, self.garch))

    @property
    def size(self) -> int:
        return len(self.joint_point)

    @property
    def standardized_residuals(self) -> Floats:
        return np.asarray(self.residuals / np.sqrt(self.variances[:-1]))

    @property
    def persistence(self) -> float:
        return float(self.garch[1:].sum())

    def forecast_variances(self, relative: Floats) -> Floats:
        """The squared impulse response times the expected variances, and the filter's doubt about the state."""
        ahead, coming = len(relative), self.variances[-1]
        squares = arma.impulse_response(self.ar, self.ma, self.problem.d, ahead - 1) ** 2
        history = np.zeros((1, 1))
        fading = arma.recurse(np.array([self.persistence]), np.empty(0), 0.0, history, squares[None])[0]
        doubt = np.maximum(relative - squares.cumsum(), 0)
        return np.asarray(self.sigma**2 * (squares.cumsum() - fading) + coming * (fading + doubt))

    @lazy
    def covariance(self) -> Floats | None:
        """The inverse Hessian over `parameters`; None where alpha is 0, since beta then has no meaning."""
        if self.on_boundary or self.garch[1] < 1e-6:
            return None
        inverse = self.likelihood.inverse_hessian(self.joint_point)
        if inverse is None:
            return None
        steps, size, scale = self.likelihood.steps(self.joint_point), len(self.point), self.problem.scale
        points = hessian_stencil(self.joint_point, steps)
        own = polynomials(points[:, :size].copy(), len(self.ar))
        jacobian = derivatives(np.hstack((own, scale * points[:, size:-3], _garch(points) * [scale**2, 1, 1])), steps)
        return np.asarray(jacobian @ inverse @ jacobian.T)


def estimate_garch(gaussian: ArmaEstimate) -> GarchEstimate:
    """Start from the estimate with constant variance."""
    problem, p, size = gaussian.problem, len(gaussian.ar), len(gaussian.point)
    whole, part = _Likelihood(problem, gaussian), problem.part(SEARCH_VALUES, regressors=True)
    pilot = whole if part is problem else _Likelihood(part, gaussian)
    variance = (gaussian.sigma / problem.scale) ** 2
    ends = [
        (math.log(variance * (1 - both)), math.asin(both**0.5), math.asin((a / (both or 1)) ** 0.5))
        for both, a in STARTS
    ]
    starts = np.array([(*gaussian.point, *gaussian.adjustment, *end) for end in ends])
    ranked = starts[pilot(starts).argsort()[: 4 if problem.n < 2000 else 2 if pilot is whole else 1]]
    best = min((pilot.descend(start) for start in ranked), key=lambda descent: descent.loss)
    if pilot is not whole:
        best = whole.descend(best.point, best.inverse_hessian * part.n / problem.n, 1e-2)
    point, scale = best.point, problem.scale
    loss = float(whole(point[None])[0]) + problem.n * math.log(2 * math.pi * scale**2) / 2
    garch, own = _garch(point[None])[0] * [scale**2, 1, 1], polynomials(point[None, :size].copy(), p)[0]
    coefficients = problem.baseline + scale * point[size:-3]
    sigma = math.sqrt(garch[0] / (1 - garch[1] - garch[2]))
    shared = problem, point[:size], own[:p], own[p:], coefficients, sigma, -loss, best.converged
    return GarchEstimate(*shared, garch, whole.variances * scale**2, point, whole)
