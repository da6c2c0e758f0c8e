"""GARCH(1,1) innovations with normal or Student's t shocks, by one joint likelihood (Bollerslev, 1986, 1987)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from service.advice import Advice
from service.domain.deadline import checkpoint
from service.domain.modelling.estimation.design import Design
from service.domain.modelling.estimation.estimate import Estimate, hessian_steps
from service.domain.modelling.estimation.filter import GAPS, GapMask, run_filter
from service.domain.modelling.estimation.polynomials import coefficients_at
from service.domain.modelling.estimation.search import SEARCH_VALUES
from service.domain.modelling.lazy import lazy
from service.domain.numerics.kernels import FLOAT, MATRIX, OUT_VECTOR, Floats, kernel
from service.domain.numerics.optimiser import Descents, Minimum, derivatives, hessian_stencil, inverse_hessian
from service.domain.numerics.packs import PACK, element, load, spread
from service.domain.processes import arma
from service.errors import Unanswerable

SHORTEST = 30
# The long-run variance is at most this many times that of the residuals. The likelihood barely determines it as
# alpha + beta nears 1, and a model whose paths dwarf the data is of no use.
MOST_VARIANCE = 4.0
LEAST_LOG_OMEGA = -35.0
COLLAPSED, LEAP = 1e-10, 1e6  # by judgement: a share of the residuals' variance, and a factor from one step to the next
NO_ARCH = 1e-4  # an alpha below which beta has no meaning
LEAST_DF, MOST_DF, FIRST_DF = 2.1, 500.0, 8.0
# Pairs of alpha + beta and alpha. The first is constant variance, which is nested in this model.
STARTS = [(0, 0), (0.3, 0.25), (0.6, 0.15), (0.8, 0.4), (0.9, 0.05), (0.9, 0.15), (0.98, 0.03), (0.98, 0.1)]
# The variance before the first value is that of the `arch` package: the first squares, with fading weights.
BACKCAST_VALUES, BACKCAST_DECAY = 75, 0.94
BETWEEN_LOGS = 16  # steps whose factors are multiplied before one logarithm is taken


class Garch(NamedTuple):
    """The noise's parameters, or an array of each. `df` is infinite for normal shocks."""

    omega: Floats
    alpha: Floats
    beta: Floats
    df: Floats


@kernel(MATRIX, GAPS, MATRIX, FLOAT, OUT_VECTOR)
def _recurse(errors: Floats, gaps: GapMask, garch: Floats, backcast: float, variances: Floats) -> Floats:
    """In packs, the sums of log h, of e^2 / h, and of log(1 + e^2 / (h (df - 2))).

    `variances` receives the first point's h, and the next one after them.
    """
    omega, alpha, beta, tail = load(garch, 0), load(garch, 1), load(garch, 2), 1.0 / (load(garch, 3) - 2.0)
    variance, totals = omega + (alpha + beta) * backcast, np.zeros((3, PACK))
    product, squares, tails = spread(1.0), spread(0.0), spread(1.0)
    for t in range(len(gaps)):
        variances[t] = element(variance, 0)
        square = variance  # what is expected of an innovation that was not seen
        if not gaps[t]:
            square = load(errors, t) * load(errors, t)
            ratio = square / variance
            product, squares, tails = product * variance, squares + ratio, tails * (1.0 + tail * ratio)
        variance = omega + alpha * square + beta * variance
        if (t + 1) % BETWEEN_LOGS == 0 or t == len(gaps) - 1:
            for i in range(PACK):
                totals[0, i] += np.log(element(product, i))
                totals[1, i] += element(squares, i)
                totals[2, i] += np.log(element(tails, i))
            product, squares, tails = spread(1.0), spread(0.0), spread(1.0)
    variances[len(gaps)] = element(variance, 0)
    return totals


class _Likelihood:
    """Minus the log likelihood at some points. It keeps the conditional variances of the last call.

    A point is the ARMA point, the coefficients, then the noise's part: log omega as a share of the most variance;
    angles whose squared sines are alpha + beta as a share of its bound, and alpha's share of that; and for heavy tails
    one that places 1 / df between its bounds.
    """

    def __init__(self, design: Design, gaussian: Estimate, heavy_tails: bool) -> None:
        self.design, self.structure, self.heavy_tails = design, gaussian.structure, heavy_tails
        self.own = slice(self.structure.size, self.structure.size + len(gaussian.adjustment))
        self.most_variance = MOST_VARIANCE * (gaussian.sigma / design.scale) ** 2
        gaps = design.sample.gaps
        self.errors, self.variances = np.empty((len(gaps), PACK)), np.empty(len(gaps) + 1)
        opening = design.between(0, int(np.searchsorted((~gaps).cumsum(), BACKCAST_VALUES)) + 1)
        first = opening.residuals(self.structure, gaussian.point, gaussian.adjustment[design.sample.unknown_starts :])
        squares = first[~np.isnan(first)] ** 2
        self.backcast = float(np.average(squares, weights=BACKCAST_DECAY ** np.arange(len(squares))))

    def start(self, gaussian: Estimate, persistence: float, alpha: float) -> Floats:
        share = (1 - persistence) / MOST_VARIANCE
        angles = [persistence / (1 - share), alpha / (persistence or 1)]
        if self.heavy_tails:
            angles.append((1 / FIRST_DF - 1 / MOST_DF) / (1 / LEAST_DF - 1 / MOST_DF))
        return np.concatenate((gaussian.point, gaussian.adjustment, [math.log(share)], np.arcsin(np.sqrt(angles))))

    def garch(self, points: Floats) -> Garch:
        share = np.exp(points[:, self.own.stop].clip(LEAST_LOG_OMEGA, 0))
        angles = np.sin(points[:, self.own.stop + 1 :].T) ** 2
        persistence, df = (1 - np.maximum(share, 1e-9)) * angles[0], np.full(len(points), np.inf)
        if self.heavy_tails:
            df = 1 / (1 / MOST_DF + angles[2] * (1 / LEAST_DF - 1 / MOST_DF))
        return Garch(self.most_variance * share, persistence * angles[1], persistence * (1 - angles[1]), df)

    def _pack(self, points: Floats) -> Floats:
        sample, garch = self.design.sample, self.garch(points)
        mix = np.ones((len(sample.columns), PACK))
        mix[:-1] = -points[:, self.own].T[len(points[0, self.own]) + 1 - len(sample.columns) :]
        arma_points = points[:, : self.structure.size].copy()
        _, log_filter = run_filter(arma_points, self.structure.shape, sample.fields, mix, self.errors, self.variances)
        log_variances, squares, tails = _recurse(
            self.errors, sample.gaps, np.array(garch), self.backcast, self.variances
        )
        if self.heavy_tails:
            constant = [math.lgamma(df / 2) - math.lgamma((df + 1) / 2) for df in garch.df.tolist()]
            shocks = sample.n * (2 * np.array(constant) + np.log(np.pi * (garch.df - 2))) + (garch.df + 1) * tails
        else:
            shocks = sample.n * math.log(2 * math.pi) + squares
        return np.asarray((log_filter + log_variances + shocks) / 2)

    def __call__(self, points: Floats) -> Floats:
        losses = []
        for first in range(0, len(points), PACK):
            checkpoint()
            losses.append(self._pack(points[np.minimum(np.arange(first, first + PACK), len(points) - 1)]))
        found = np.concatenate(losses)[: len(points)]
        return np.where(np.isfinite(found), found, np.inf)

    def inverse_hessian(self, point: Floats) -> Floats | None:
        steps = hessian_steps(point, self.structure)
        return inverse_hessian(self(hessian_stencil(point, steps)), steps)

    def _first_inverse(self, start: Floats) -> Floats:
        # A larger Hessian costs more than the trials that it saves.
        inverse = self.inverse_hessian(start) if len(start) <= 2 * PACK else None
        return np.eye(len(start)) / self.design.n if inverse is None else inverse

    def descend(self, starts: Floats, inverse: Floats | None = None, tolerance: float = 1e-7) -> Minimum:
        """The lowest end of the descents from some starts."""
        inverses = np.array([self._first_inverse(start) if inverse is None else inverse for start in starts])
        trials = 200 if self.design.n <= SEARCH_VALUES else 60
        return min(Descents.starting(starts, inverses).finish(self, tolerance, trials), key=lambda end: end.loss)


@dataclass(frozen=True)
class GarchEstimate(Estimate):
    """`sigma` is the long-run standard deviation, and `variances` the conditional variances and the next one."""

    omega: float
    alpha: float
    beta: float
    df: float | None
    variances: Floats
    joint_point: Floats
    likelihood: _Likelihood

    @property
    def noise_parameters(self) -> dict[str, float]:
        parameters = {"omega": self.omega, "alpha": self.alpha, "beta": self.beta}
        return parameters if self.df is None else parameters | {"df": self.df}

    @property
    def size(self) -> int:
        return self.structure.size + self.design.k + len(self.noise_parameters)

    @property
    def standardized_residuals(self) -> Floats:
        return np.asarray(self.residuals / np.sqrt(self.variances[:-1]))

    def forecast_variances(self, relative: Floats, response: Floats) -> Floats:
        """The squared impulse response times the expected variances, and the filter's doubt about the state."""
        squares, persistence = response**2, np.array([self.alpha + self.beta])
        fading = arma.recurse(persistence, np.empty(0), 0.0, np.zeros((1, 1)), squares[None])[0]
        doubt = np.maximum(relative - squares.cumsum(), 0)
        return np.asarray(self.sigma**2 * (squares.cumsum() - fading) + self.variances[-1] * (fading + doubt))

    @lazy
    def covariance(self) -> Floats | None:
        """As for constant variance, then over `noise_parameters`. None where alpha is 0, and beta has no meaning."""
        if self.on_boundary.ma.any() or not self.alpha:
            return None
        if (inverse := self.likelihood.inverse_hessian(self.joint_point)) is None:
            return None
        steps, scale = hessian_steps(self.joint_point, self.structure), self.design.scale
        points = hessian_stencil(self.joint_point, steps)
        garch = self.likelihood.garch(points)
        estimates = (
            coefficients_at(points[:, : self.structure.size].copy(), self.structure.shape),
            scale * points[:, self.likelihood.own][:, self.design.sample.unknown_starts :],
            np.column_stack(garch._replace(omega=garch.omega * scale**2)[: len(self.noise_parameters)]),
        )
        jacobian = derivatives(np.hstack(estimates), steps)
        return np.asarray(jacobian @ inverse @ jacobian.T)


def _maximum(whole: _Likelihood, gaussian: Estimate) -> Minimum:
    design, part = whole.design, whole.design.part(SEARCH_VALUES)
    pilot = whole if part is design else _Likelihood(part, gaussian, whole.heavy_tails)
    starts = np.array([whole.start(gaussian, *pair) for pair in STARTS])
    tried = 4 if design.n < 2000 else 2 if pilot is whole else 1
    best = pilot.descend(starts[pilot(starts).argsort()[:tried]])
    if pilot is not whole:
        best = whole.descend(best.point[None], best.inverse_hessian * part.n / design.n, 1e-2)
    return best


def _collapses(variances: Floats, usual: float) -> bool:
    """Over exact residuals the likelihood rises without bound as the variance falls. Steady growth has no leap."""
    leaps = (variances[1:] > LEAP * variances[:-1]).any() or usual > LEAP * variances.max()
    return bool(leaps and variances.min() < COLLAPSED * usual)


def estimate_garch(gaussian: Estimate, heavy_tails: bool = False) -> GarchEstimate:
    """Start from the estimate with constant variance, and return to constant variance if there is no ARCH effect."""
    design, scale = gaussian.design, gaussian.design.scale
    likelihood = _Likelihood(design, gaussian, heavy_tails)
    best = _maximum(likelihood, gaussian)
    point = best.point
    if likelihood.garch(point[None]).alpha[0] < NO_ARCH:
        constant = likelihood.start(gaussian, 0, 0)
        angles = slice(likelihood.own.stop + 1, likelihood.own.stop + 3)
        free = np.ones(len(constant))
        free[angles] = 0  # no direction of the descent then moves alpha or beta
        point = likelihood.descend(constant[None], np.diag(free) / design.n).point
    loss = float(likelihood(point[None])[0])
    if _collapses(likelihood.variances, (gaussian.sigma / scale) ** 2):
        raise Unanswerable(
            "variance_collapses",
            "Stretches of the series are exactly predictable, as runs of equal values are. A GARCH variance falls to "
            "nothing there, and would give intervals of no width.",
            "/noise",
            advice=Advice("Fit simpler noise", {"noise": "garch" if heavy_tails else "gaussian"}),
        )
    omega, alpha, beta, df = (float(values[0]) for values in likelihood.garch(point[None]))
    return GarchEstimate(
        design=design,
        structure=gaussian.structure,
        point=point[: gaussian.structure.size].copy(),
        adjustment=point[likelihood.own],
        triangle=gaussian.triangle,
        sigma=scale * math.sqrt(omega / (1 - alpha - beta)),
        log_likelihood=-loss - design.n * math.log(scale),
        converged=best.converged,
        omega=omega * scale**2,
        alpha=alpha,
        beta=beta,
        df=df if heavy_tails else None,
        variances=likelihood.variances * scale**2,
        joint_point=point,
        likelihood=likelihood,
    )
