"""Exact Gaussian maximum likelihood for a regression with seasonal ARMA errors."""

import math
from dataclasses import dataclass

import numpy as np

from service.domain.modelling.estimation.design import Design
from service.domain.modelling.estimation.filter import EXACT_FIT, back_substitute
from service.domain.modelling.estimation.polynomials import coefficients_at
from service.domain.modelling.estimation.search import (
    CARRIED_TOLERANCE,
    FINAL_TOLERANCE,
    SEARCH_VALUES,
    Search,
    descend,
)
from service.domain.modelling.lazy import lazy
from service.domain.numerics.kernels import Floats
from service.domain.numerics.optimiser import Minimum, derivatives, hessian_stencil, inverse_hessian
from service.domain.processes.structure import Factors, Structure
from service.errors import Unanswerable

HESSIAN_STEP = 2e-4
# How near 1 an MA partial autocorrelation counts as 1. Near there the estimate errs by about 1 / n.
ON_CIRCLE, ON_CIRCLE_TIMES_N = 1e-3, 0.1
ROUGH_TOLERANCE = 1e-2  # in log likelihood
MOST_ROUNDS, ROUND_GAIN = 6, 5e-3  # of a wide design's alternation, and the log likelihood that earns another


def hessian_steps(point: Floats, structure: Structure) -> Floats:
    """Longer along an AR axis as tanh flattens. The point may go on past the structure's parameters."""
    steps = np.full(len(point), HESSIAN_STEP)
    axes = np.flatnonzero(structure.is_autoregressive)
    steps[axes] *= np.minimum(np.cosh(point[axes]), 100)
    return steps


@dataclass(frozen=True)
class Estimate:
    """A point of the likelihood, with the best sigma and coefficients there. The rest is computed on first use."""

    design: Design
    structure: Structure
    point: Floats
    adjustment: Floats  # the coefficients of the design's last row on its others
    triangle: Floats  # their eliminated cross-products
    sigma: float
    log_likelihood: float
    converged: bool

    @classmethod
    def at(cls, design: Design, structure: Structure, point: Floats, converged: bool = True) -> "Estimate":
        losses, triangles = design.evaluate(point[None], structure)
        if not math.isfinite(losses[0]):
            raise Unanswerable("out_of_range", "Rounding overwhelms this model's likelihood. Use a lower order.")
        return cls(
            design=design,
            structure=structure,
            point=point,
            adjustment=back_substitute(triangles)[0],
            triangle=triangles[0],
            sigma=design.scale * math.sqrt(triangles[0, -1, -1] / design.n + EXACT_FIT),
            log_likelihood=design.starts.log_jacobian - float(losses[0]) - design.n * math.log(design.scale),
            converged=converged,
        )

    @lazy
    def factors(self) -> Factors:
        return self.structure.split(coefficients_at(self.point[None], self.structure.shape)[0])

    @property
    def coefficients(self) -> Floats:
        """Of the regressors that the design kept."""
        return (self.design.baseline + self.design.scale * self.adjustment)[self.design.sample.unknown_starts :]

    @property
    def size(self) -> int:
        """How many parameters were estimated, counting the variance."""
        return self.structure.size + self.design.k + 1

    @property
    def on_boundary(self) -> Factors:
        """Which MA parameters put a root on the unit circle, as nearly as the series can tell."""
        pinned = 1 - np.abs(np.sin(self.point)) < min(ON_CIRCLE, ON_CIRCLE_TIMES_N / self.design.n)
        return self.structure.split(np.where(self.structure.is_autoregressive, False, pinned))

    @lazy
    def residuals(self) -> Floats:
        """One-step innovations scaled to variance sigma^2; NaN at gaps."""
        return self.design.residuals(self.structure, self.point, self.adjustment) * self.design.scale

    @property
    def standardized_residuals(self) -> Floats:
        """Residuals whose variance is 1 under the model."""
        return self.residuals / self.sigma

    def forecast_variances(self, relative: Floats, response: Floats) -> Floats:
        """From the filter's variances for the steps ahead, which are for unit innovations."""
        return self.sigma**2 * relative

    @lazy
    def coefficient_covariance(self) -> Floats:
        """That of generalised least squares, which takes the ARMA parameters as known."""
        root, first = np.linalg.inv(self.triangle[:-1, :-1]), self.design.sample.unknown_starts
        return np.asarray(self.sigma**2 * ((root * self.triangle.diagonal()[:-1]) @ root.T)[first:, first:])

    @lazy
    def covariance(self) -> Floats | None:
        """The inverse Hessian over the ARMA parameters, then the coefficients; None where it is not definite.

        The profile likelihood's Hessian gives the ARMA block. The coefficients vary with it, and about that as in
        generalised least squares: the partitioned inverse of the full Hessian.
        """
        if self.on_boundary.ma.any() or not (self.triangle.diagonal()[:-1] > 0).all():
            return None
        design, size = self.design, self.structure.size
        profiled = design.narrowed(self.adjustment) if design.is_wide else design
        steps = hessian_steps(self.point, self.structure)
        points = hessian_stencil(self.point, steps)
        losses, triangles = profiled.evaluate(points, self.structure)
        if (inverse := inverse_hessian(losses, steps)) is None:
            return None
        coefficients = np.zeros((len(points), design.k))
        coefficients[:, : profiled.k] = design.scale * back_substitute(triangles)[:, design.sample.unknown_starts :]
        jacobian = derivatives(np.hstack((coefficients_at(points, self.structure.shape), coefficients)), steps)
        covariance: Floats = jacobian @ inverse @ jacobian.T
        covariance[size:, size:] += self.coefficient_covariance
        return covariance


def _nearest(design: Design, structure: Structure, start: Floats, rough: bool) -> Minimum:
    if rough:
        part = design.part(SEARCH_VALUES)
        part = part.without_regressors() if part.n < design.n else part
        return descend(part, structure, start[None], None, ROUGH_TOLERANCE)[0]
    return descend(design, structure, start[None], None, min(FINAL_TOLERANCE * design.n**2, CARRIED_TOLERANCE))[0]


def _alternate(design: Design, structure: Structure, start: Floats | None, rough: bool) -> Estimate:
    """For many regressors: the ARMA parameters with most coefficients fixed, then those, until neither moves.

    The two estimates are nearly independent, so a round or two is enough.
    """
    if start is None or rough:
        least_squares = design.narrowed(np.zeros(len(design.baseline)))
        start = estimate(least_squares, structure, start, rough).point
    found = Estimate.at(design, structure, start)
    for _ in range(0 if rough or not structure.size else MOST_ROUNDS):
        narrow = design.narrowed(found.adjustment)
        maximum = descend(narrow, structure, found.point[None])[0]
        if narrow.evaluate(found.point[None], structure)[0][0] - maximum.loss < ROUND_GAIN:
            break
        found = Estimate.at(design, structure, maximum.point, maximum.converged)
    return found


def estimate(design: Design, structure: Structure, start: Floats | None = None, rough: bool = False) -> Estimate:
    """The highest maximum that a thorough search finds, or the one nearest to `start`, which may be only `rough`."""
    if design.is_wide:
        return _alternate(design, structure, start, rough)
    maximum = Search(design, structure).best(structure) if start is None else _nearest(design, structure, start, rough)
    return Estimate.at(design, structure, maximum.point, maximum.converged)
