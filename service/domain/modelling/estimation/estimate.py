"""Exact Gaussian maximum likelihood for a regression with ARMA errors."""

import math
from dataclasses import dataclass

import numpy as np

from service.domain.modelling.estimation.likelihood import EXACT_FIT, OBSERVED
from service.domain.modelling.estimation.problem import Problem, polynomials
from service.domain.modelling.estimation.search import Maximum, Search
from service.domain.modelling.lazy import lazy
from service.domain.numerics.kernels import Floats
from service.domain.numerics.optimiser import derivatives, hessian_stencil, inverse_hessian
from service.errors import Unanswerable

HESSIAN_STEP = 2e-4


def hessian_steps(point: Floats, p: int) -> Floats:
    """Longer along an AR axis as tanh flattens."""
    steps = np.full(len(point), HESSIAN_STEP)
    steps[:p] *= np.minimum(np.cosh(point[:p]), 100)
    return steps


def _back_substitute(triangles: Floats) -> Floats:
    solved = np.zeros((len(triangles), triangles.shape[1] - 1))
    for i in reversed(range(solved.shape[1])):
        solved[:, i] = (triangles[:, i, -1] - (triangles[:, i, :-1] * solved).sum(axis=1)) / triangles[:, i, i]
    return solved


@dataclass(frozen=True)
class ArmaEstimate:
    """A maximum of the likelihood, in the units of the values. What takes further passes is computed on first use."""

    problem: Problem
    point: Floats
    ar: Floats
    ma: Floats
    coefficients: Floats
    sigma: float
    log_likelihood: float
    converged: bool

    @classmethod
    def at(cls, problem: Problem, maximum: Maximum, p: int) -> "ArmaEstimate":
        losses, triangles = problem.evaluate(maximum.point[None], p)
        if not math.isfinite(losses[0]):
            raise Unanswerable(
                "not_estimable", "Rounding overwhelms this model's likelihood. Use a lower order, or missing=drop."
            )
        arma = polynomials(maximum.point[None], p)[0]
        coefficients = problem.baseline + problem.scale * _back_substitute(triangles)[0]
        sigma = problem.scale * math.sqrt(triangles[0, -1, -1] / problem.n + EXACT_FIT)
        log_likelihood = -float(losses[0]) - problem.n * math.log(problem.scale)
        return cls(problem, maximum.point, arma[:p], arma[p:], coefficients, sigma, log_likelihood, maximum.converged)

    @property
    def order(self) -> tuple[int, int, int]:
        return len(self.ar), self.problem.d, len(self.ma)

    @property
    def parameters(self) -> Floats:
        """The estimates that `covariance` is over."""
        return np.concatenate((self.ar, self.ma, self.coefficients))

    @property
    def size(self) -> int:
        """How many parameters were estimated, counting the variance."""
        return len(self.point) + self.problem.k + 1

    @property
    def adjustment(self) -> Floats:
        """The coefficients of the problem's last row on the others."""
        return (self.coefficients - self.problem.baseline) / self.problem.scale

    @property
    def on_boundary(self) -> bool:
        """Whether an MA root is on the unit circle, as nearly as the series can tell."""
        return bool((1 - np.abs(np.sin(self.point[len(self.ar) :])) < min(1e-3, 0.1 / self.problem.n)).any())

    @lazy
    def residuals(self) -> Floats:
        """One-step innovations scaled to variance sigma^2; NaN at gaps."""
        errors = self.problem.innovations(self.point, len(self.ar), self.adjustment).errors
        errors *= self.problem.scale
        errors[self.problem.pattern != OBSERVED] = np.nan
        return errors

    @property
    def standardized_residuals(self) -> Floats:
        """Residuals whose variance is constant under the model."""
        return self.residuals

    def forecast_variances(self, relative: Floats) -> Floats:
        """From the filter's variances for the steps ahead, which are for unit innovations."""
        return self.sigma**2 * relative

    @lazy
    def covariance(self) -> Floats | None:
        """The inverse Hessian over ar, ma, then the coefficients; None on the boundary or where it is not definite.

        The profile likelihood's Hessian gives the ARMA block. The coefficients vary with it, and about that as in
        generalised least squares: the partitioned inverse of the full Hessian.
        """
        if self.on_boundary:
            return None
        problem, p, size = self.problem, len(self.ar), len(self.point)
        steps = hessian_steps(self.point, p)
        points = hessian_stencil(self.point, steps)
        losses, triangles = problem.evaluate(points, p)
        inverse = inverse_hessian(losses, steps)
        pivots = triangles[0].diagonal()[:-1]
        if inverse is None or not (pivots > 0).all():
            return None
        estimates = np.concatenate((polynomials(points, p), problem.scale * _back_substitute(triangles)), axis=1)
        jacobian = derivatives(estimates, steps)
        covariance: Floats = jacobian @ inverse @ jacobian.T
        root = np.linalg.inv(triangles[0, :-1, :-1])
        covariance[size:, size:] += self.sigma**2 * (root * pivots) @ root.T
        return covariance


def estimate(search: Search, p: int, q: int) -> ArmaEstimate:
    return ArmaEstimate.at(search.problem, search.best(p, q), p)


def estimate_arma(values: Floats, design: Floats, p: int, q: int) -> ArmaEstimate:
    """Regress standardized `values`, with NaN at gaps, on the rows of `design`, with ARMA(p, q) errors."""
    problem = Problem.of(values, design)
    if not problem.scale:
        raise Unanswerable("perfect_fit", "The regressors fit the series exactly, so there are no errors to model.")
    return estimate(Search(problem), p, q)
