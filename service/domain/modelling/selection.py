"""Choosing d, the trend, p and q."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, NamedTuple, ParamSpec, TypeVar

import numpy as np

from service.domain.analyses.acf import correlogram
from service.domain.analyses.portmanteau import ljung_box
from service.domain.analyses.unit_root import UnitRootTest, adf, kpss
from service.domain.modelling.estimation.estimate import ArmaEstimate
from service.domain.modelling.estimation.likelihood import EXACT_FIT
from service.domain.modelling.estimation.search import Search
from service.domain.modelling.specification import Specification, Trend
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Series, Standardized
from service.errors import Unanswerable

Arguments = ParamSpec("Arguments")
T = TypeVar("T")

LONGEST_AR, LONGEST_MA, MOST_MIXED = 12, 5, 3
ALMOST_EXACT = 4e-5  # about four times sigma, as a share of the series' standard deviation
DRIFT_THRESHOLD = 3.84  # a squared t-ratio: the 5% level
CLEARLY_REVERTS, CLEARLY_WANDERS = 1e-3, 0.6  # ADF p-values beyond which no second opinion is sought


def attempt(step: Callable[Arguments, T], *args: Arguments.args, **kwargs: Arguments.kwargs) -> T | Unanswerable:
    """A result, or the reason that there is none."""
    try:
        return step(*args, **kwargs)
    except Unanswerable as reason:
        return reason.with_traceback(None)  # the frames would keep their arrays alive


class UnitRoots(NamedTuple):
    """ADF and KPSS on one series."""

    adf: UnitRootTest | Unanswerable
    kpss: UnitRootTest | Unanswerable

    @classmethod
    def of(cls, series: Series, sloped: bool, alpha: float = 0.05) -> "UnitRoots":
        trend: Literal["constant", "linear"] = "linear" if sloped else "constant"
        return cls(attempt(adf, series, trend, None, alpha), attempt(kpss, series, trend, None, alpha))

    def verdict(self, n: int) -> bool | None:
        """Whether there is a unit root, where the tests leave no doubt."""
        if isinstance(self.adf, Unanswerable) or isinstance(self.kpss, Unanswerable):
            return None
        if self.adf.p_value < CLEARLY_REVERTS and self.kpss.p_value > 0.05:
            return False
        return (
            True if self.adf.p_value > (CLEARLY_WANDERS if n < 10_000 else 0.05) and self.kpss.p_value < 0.01 else None
        )


@dataclass(frozen=True)
class Choice:
    """The order with the least BIC among those `tried`.

    `dispersion` is how far changing variance inflates a likelihood ratio, where that was allowed for. `margin` is the
    lead in BIC over another d, where the two were compared.
    """

    specification: Specification
    p: int
    q: int
    tried: tuple[tuple[int, int], ...]
    dispersion: float = 1.0
    margin: float = math.inf

    @property
    def point(self) -> Floats:
        return self.specification.search.carried(self.p, self.q).point

    def score(self) -> float:
        """Minus twice the restricted log likelihood, which integrates out the trend and so is comparable across d."""
        specification, problem = self.specification, self.specification.problem
        losses, triangles = problem.evaluate(self.point[None], self.p)
        pivots, n, free = triangles[0].diagonal(), problem.n, problem.n - problem.k
        squares = pivots[-1] + n * EXACT_FIT
        if not (math.isfinite(losses[0]) and squares > 0 and (pivots[:-1] > 0).all()):
            return math.inf
        log_variances = 2 * losses[0] - n * (math.log(2 * math.pi * squares / n) + 1)
        information = np.log(pivots[:-1]).sum() - 2 * np.log(specification.conversion().diagonal()).sum()
        return float(
            free * (math.log(2 * math.pi * problem.scale**2 * squares / free) + 1) + log_variances + information
        )

    def runners_up(self, within: float) -> list["Choice"]:
        """The other orders whose BIC is less than `within` behind, best first."""
        search, own = self.specification.search.pilot, (self.p, self.q)
        scores = {order: _bic(search, order, self.dispersion) for order in self.tried}
        close = sorted(
            (score, order) for order, score in scores.items() if order != own and score < scores[own] + within
        )
        return [replace(self, p=p, q=q) for _, (p, q) in close]

    def misfits(self) -> bool:
        return _leaves_structure(_residuals(self.specification.search.pilot, self.p, self.q), self.p + self.q, 0.01)

    def lead_over(self, other: "Choice") -> float:
        """By how much this model's BIC is the lower."""
        extra = self.p + self.q - other.p - other.q
        dispersion = max(self.dispersion, other.dispersion)
        return (other.score() - self.score()) / dispersion - extra * math.log(self.specification.series.n)


def _bic(search: Search, order: tuple[int, int], dispersion: float) -> float:
    return 2 * search.best(*order).loss / dispersion + sum(order) * math.log(search.problem.n)


def _residuals(search: Search, p: int, q: int) -> Series:
    return Series(ArmaEstimate.at(search.problem, search.best(p, q), p).residuals)


def _dispersion(residuals: Series) -> float:
    """The variance of the first autocorrelations, relative to that under independence."""
    if residuals.n < 20 or residuals.is_constant:
        return 1.0
    sample = correlogram(residuals.centered(), 3)
    return max(float(np.fmax(sample.robust_error**2 * sample.divisor**2 / np.fmax(sample.pairs, 1), 0).mean()), 1.0)


def _leaves_structure(residuals: Series, terms: int, level: float = 0.05) -> bool:
    test = attempt(ljung_box, residuals, max(min(LONGEST_AR, residuals.n // 5), terms + 3), terms)
    return not isinstance(test, Unanswerable) and max(test.p_value, test.robust.p_value) < level


def choose_order(specification: Specification, robust: bool) -> Choice:
    """Try orders by rising p + q, until larger ones gain nothing and the best leaves no autocorrelation."""
    search = specification.search.pilot
    n = search.problem.n
    tried, best, dispersion = [(0, 0)], (0, 0), 1.0
    residuals = cache(lambda order: _residuals(search, *order))

    def least(inflation: float) -> tuple[int, int]:
        return min(tried, key=lambda order: _bic(search, order, inflation))

    for size in range(1, min(LONGEST_AR, (n - search.problem.k - 2) // 5) + 1):
        if size > max(sum(best) + 1, min(sum(best) + 2, 4)) and not _leaves_structure(residuals(best), sum(best)):
            break
        orders = ((size - q, q) for q in range(size + 1))
        tried += [(p, q) for p, q in orders if max(p, q) <= MOST_MIXED or not q or (not p and q <= LONGEST_MA)]
        best = least(1.0)
        if search.best(*best).loss < n * math.log(ALMOST_EXACT):  # what is left is rounding, which any order can chase
            break
        if robust:
            dispersion = _dispersion(residuals(best))
            best = least(dispersion)
    return Choice(specification, *best, tuple(tried), dispersion)


class Selector:
    """`robust` allows for changing variance."""

    def __init__(self, series: Series, standard: Standardized, robust: bool = False) -> None:
        self.series = series
        self.specification = specification = cache(lambda d, trend: Specification(series, standard, d, trend))
        self.order = cache(lambda d, trend: choose_order(specification(d, trend), robust))

    def _shows_trend(self, d: int, point: Floats, p: int) -> bool:
        """Whether the slope's or drift's squared t-ratio, with these ARMA errors, earns it a place."""
        problem = self.specification(d, "linear").problem
        triangle = problem.evaluate(point[None], p)[1][0]
        pivot, squares = float(triangle[-2, -2]), float(triangle[-1, -1])
        weighted = float(problem.baseline[-1] / problem.scale * pivot + triangle[-2, -1])
        threshold = DRIFT_THRESHOLD if d else math.log(problem.n) + 2
        return weighted * weighted * (problem.n - problem.k) > threshold * pivot * squares

    def with_differences(self, d: int, trend: Trend | None) -> Choice:
        """Without `trend`, AR(1) errors give a first opinion on it, and the chosen order the last."""
        if trend is not None or d == 2:
            return self.order(d, "none" if d == 2 else trend)
        flat: Trend = "none" if d else "constant"
        sloped = self._shows_trend(d, self.specification(d, "linear").search.pilot.best(1, 0).point, 1)
        choice = self.order(d, "linear" if sloped else flat)
        pilot = choice.specification.search.pilot.best(choice.p, choice.q)
        if self._shows_trend(d, pilot.point, choice.p) == sloped:
            return choice
        return self.order(d, flat if sloped else "linear")

    def _compare(self, lower: Choice, higher: Choice, trend: Trend | None) -> Choice:
        """The better of two d, judged with the same polynomial in time left free in both."""
        twice = higher.specification.d == 2
        sloped = twice or trend == "linear" or "slope" in lower.specification.terms or bool(higher.specification.terms)
        below = self.order(lower.specification.d, "linear" if sloped else "constant")
        above = self.order(higher.specification.d, "linear" if sloped and not twice else "none")
        lead = below.lead_over(above)
        if lead < 0 and above.misfits() and not below.misfits():  # the difference stands in for a longer memory
            return lower
        return replace(lower if lead > 0 else higher, margin=abs(lead))

    def choose(self, trend: Trend | None, levels: UnitRoots | None = None) -> Choice:
        """Unit-root tests settle d where they are clear, and BIC where they are not."""
        series = self.series
        levels = levels or UnitRoots.of(series, trend in (None, "linear"))
        unit_root = levels.verdict(series.n) if series.n >= 12 else False
        if unit_root is False:
            return self.with_differences(0, trend)
        choice = once = self.with_differences(1, trend)
        if unit_root is None:
            choice = self._compare(self.with_differences(0, trend), once, trend)
        # Two unit roots can pass for none: an AR(2) in levels mimics them better than one difference does.
        if not (_may_wander(choice) and _may_wander(once)):
            return choice
        twice = attempt(self.with_differences, 2, None)
        return choice if isinstance(twice, Unanswerable) else self._compare(choice, twice, trend)


def _may_wander(choice: Choice) -> bool:
    """Whether what the model takes for stationary might have a unit root of its own."""
    search = choice.specification.search.pilot
    ar = ArmaEstimate.at(search.problem, search.best(choice.p, choice.q), choice.p).ar
    return bool(1 - ar.sum() < min(30 / search.problem.n, 0.3))
