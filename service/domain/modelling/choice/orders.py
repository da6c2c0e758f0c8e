"""Choosing the AR and MA orders, once the differences and the trend are given."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from service.domain.analyses.acf import correlogram
from service.domain.analyses.portmanteau import portmanteau_statistics
from service.domain.modelling.attempt import attempt
from service.domain.modelling.choice.unit_roots import UnitRoots
from service.domain.modelling.estimation.estimate import Estimate
from service.domain.modelling.estimation.search import Search
from service.domain.modelling.specification import Specification
from service.domain.processes.structure import Structure
from service.domain.series.series import Series
from service.errors import Unanswerable

LONGEST_AR, LONGEST_MA, MOST_MIXED = 12, 5, 3
LONGEST_BESIDE_SEASON, MOST_SEASONAL = 3, 2  # p + q, and P + Q
VALUES_A_PARAMETER = 5
DISPERSION_LAGS = 3
ALMOST_EXACT = 4e-5  # about four times sigma, as a share of the series' standard deviation
SEASONAL_ECHO = 2.5  # standard errors of the residuals' autocorrelation at a period in which no season was found


def _dispersion(residuals: Series) -> float:
    """The variance of the first autocorrelations, relative to that under independence."""
    if residuals.n < 20 or residuals.is_constant:
        return 1.0
    sample = correlogram(residuals.centered(), DISPERSION_LAGS)
    lags = zip(sample.robust_error.tolist(), sample.divisor.tolist(), sample.pairs.tolist(), strict=True)
    return max(sum((error * divisor) ** 2 / pairs for error, divisor, pairs in lags if pairs) / DISPERSION_LAGS, 1.0)


class Trials:
    """The structures that have been fitted, quickly, to one specification; on a long series, to a stretch of it."""

    def __init__(self, specification: Specification) -> None:
        self.specification = specification
        self.whole = Search(specification.design, specification.differences, thorough=False)
        self.search = self.whole.pilot
        self._estimates: dict[Structure, Estimate] = {}
        self._dispersions: dict[Structure, float] = {}

    @property
    def n(self) -> int:
        return self.search.design.n

    def bics(self, structures: Iterable[Structure], dispersion: float) -> dict[Structure, float]:
        best, charge = self.search.best, math.log(self.n)
        return {one: 2 * best(one).loss / dispersion + one.size * charge for one in structures}

    def least_bic(self, structures: Iterable[Structure], dispersion: float) -> Structure:
        scores = self.bics(structures, dispersion)
        return min(scores, key=scores.__getitem__)

    def estimate(self, structure: Structure) -> Estimate:
        if structure not in self._estimates:
            self._estimates[structure] = Estimate.at(self.search.design, structure, self.search.best(structure).point)
        return self._estimates[structure]

    def residuals(self, structure: Structure) -> Series:
        return Series(self.estimate(structure).residuals)

    def dispersion(self, structure: Structure) -> float:
        if structure not in self._dispersions:
            self._dispersions[structure] = _dispersion(self.residuals(structure))
        return self._dispersions[structure]

    def leaves_structure(self, structure: Structure, level: float = 0.05) -> bool:
        residuals = self.residuals(structure)
        lags = max(min(LONGEST_AR, residuals.n // 5), structure.size + 3)
        test = attempt(portmanteau_statistics, residuals, lags, structure.size)
        return not isinstance(test, Unanswerable) and max(test.p.value, test.robust_p.value) < level

    def echoes(self, structure: Structure, period: int) -> bool:
        """Whether the residuals are correlated a period apart."""
        residuals = self.residuals(structure)
        if residuals.n <= 2 * period or residuals.is_constant:
            return False
        sample = correlogram(residuals.centered(), period)
        return bool(abs(sample.acf[-1]) > SEASONAL_ECHO * sample.robust_error[-1])


@dataclass(frozen=True)
class Ranking:
    """The structure with the least BIC among those `tried`.

    `dispersion` is how far changing variance inflates a likelihood ratio, which the BIC allows for. `margin` is the
    lead in BIC over another d, where the two were compared.
    """

    trials: Trials
    best: Structure
    tried: tuple[Structure, ...]
    dispersion: float = 1.0
    margin: float = math.inf
    unit_roots: UnitRoots | None = None  # the tests that had a say in d

    def including(self, structures: list[Structure]) -> "Ranking":
        tried = tuple(dict.fromkeys((*self.tried, *structures)))
        return replace(self, best=self.trials.least_bic(tried, self.dispersion), tried=tried)

    def runners_up(self, within: float) -> list[Structure]:
        """The others whose BIC is less than `within` behind, best first."""
        scores = self.trials.bics(self.tried, self.dispersion)
        bar = scores.pop(self.best) + within
        return sorted((structure for structure, score in scores.items() if score < bar), key=scores.__getitem__)

    @property
    def estimate(self) -> Estimate:
        """Of the best structure, on the whole series."""
        return Estimate.at(self.trials.whole.design, self.best, self.trials.whole.carried(self.best).point)


def _room(trials: Trials) -> int:
    """How many AR and MA parameters the series can bear."""
    return (trials.n - trials.search.design.k - 2) // VALUES_A_PARAMETER


@lru_cache(maxsize=256)
def _of_size(base: Structure, size: int) -> tuple[Structure, ...]:
    """The structures to try that have this p + q."""
    orders = [(size - q, q) for q in range(size + 1)]
    allowed = [(p, q) for p, q in orders if max(p, q) <= MOST_MIXED or not q or (not p and q <= LONGEST_MA)]
    return tuple(base._replace(p=p, q=q) for p, q in allowed)


def choose_plain(trials: Trials, seasonal: Structure, tried: tuple[Structure, ...] = ()) -> Ranking:
    """Try p and q by their rising sum, until larger ones gain nothing and the best leaves no autocorrelation."""
    best = base = seasonal._replace(p=0, q=0)
    tried, dispersion = (*tried, base), 1.0
    longest = min(LONGEST_BESIDE_SEASON if base.is_seasonal else LONGEST_AR, _room(trials) - base.size)
    for size in range(1, longest + 1):
        reached = best.p + best.q
        # Look two sizes past a small best order, as an AR(2) can hide from lag 1. A season makes that too slow.
        looked_ahead = size > (reached + 1 if base.is_seasonal else max(reached + 1, min(reached + 2, 4)))
        if looked_ahead and not trials.leaves_structure(best):
            break
        tried, dispersion = (*tried, *_of_size(base, size)), 1.0
        best = trials.least_bic(tried, dispersion)
        if trials.search.best(best).loss < trials.n * math.log(ALMOST_EXACT):
            break  # what is left is rounding, which any order can chase
        dispersion = trials.dispersion(best)
        best = trials.least_bic(tried, dispersion)
    return Ranking(trials, best, tuple(dict.fromkeys(tried)), dispersion)


def choose_seasonal(ranking: Ranking, period: int) -> Ranking:
    """Step to a neighbouring P and Q, and choose p and q again, for as long as that lowers the BIC."""
    trials = ranking.trials
    if not (ranking.best.is_seasonal or trials.echoes(ranking.best, period)):
        return ranking
    while True:
        best = ranking.best
        steps = [(best.P + i, best.Q + j) for i, j in ((-1, 0), (0, -1), (1, 0), (0, 1), (1, -1), (-1, 1))]
        most = min(MOST_SEASONAL, max(_room(trials) - best.p - best.q, 1), trials.n // period - 1)
        near = [best._replace(P=P, Q=Q, period=period) for P, Q in steps if min(P, Q) >= 0 and most >= P + Q]
        ranking = ranking.including([one if one.is_seasonal else one._replace(period=1) for one in near])
        if ranking.best == best:
            return ranking
        again = choose_plain(trials, ranking.best, ranking.tried)
        ranking = ranking.including(list(again.tried))
