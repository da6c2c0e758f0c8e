"""Choosing the AR and MA orders, once the differences and the trend are given."""

import math
from dataclasses import dataclass, replace

import numpy as np

from service.domain.analyses.acf import correlogram
from service.domain.analyses.portmanteau import ljung_box
from service.domain.modelling.attempt import attempt
from service.domain.modelling.estimation.estimate import Estimate
from service.domain.modelling.estimation.search import Search
from service.domain.modelling.specification import Specification
from service.domain.modelling.structure import Structure
from service.domain.series.series import Series
from service.errors import Unanswerable

LONGEST_AR, LONGEST_MA, MOST_MIXED = 12, 5, 3
LONGEST_BESIDE_SEASON, MOST_SEASONAL = 3, 2  # p + q, and P + Q
VALUES_A_PARAMETER = 5
ALMOST_EXACT = 4e-5  # about four times sigma, as a share of the series' standard deviation
SEASONAL_ECHO = 2.5  # standard errors of the residuals' autocorrelation at a period in which no season was found


class Trials:
    """The structures that have been fitted, quickly, to one specification; on a long series, to a stretch of it."""

    def __init__(self, specification: Specification) -> None:
        self.specification = specification
        self.whole = Search(specification.design, specification.differences, thorough=False)
        self.search = self.whole.pilot
        self._residuals: dict[Structure, Series] = {}

    @property
    def n(self) -> int:
        return self.search.design.n

    def bic(self, structure: Structure, dispersion: float) -> float:
        return 2 * self.search.best(structure).loss / dispersion + structure.size * math.log(self.n)

    def residuals(self, structure: Structure) -> Series:
        if structure not in self._residuals:
            found = Estimate.at(self.search.design, structure, self.search.best(structure).point)
            self._residuals[structure] = Series(found.residuals)
        return self._residuals[structure]

    def dispersion(self, structure: Structure) -> float:
        """The variance of the residuals' first autocorrelations, relative to that under independence."""
        residuals = self.residuals(structure)
        if residuals.n < 20 or residuals.is_constant:
            return 1.0
        sample = correlogram(residuals.centered(), 3)
        ratios = sample.robust_error**2 * sample.divisor**2 / np.fmax(sample.pairs, 1)
        return max(float(np.fmax(ratios, 0).mean()), 1.0)

    def leaves_structure(self, structure: Structure, level: float = 0.05) -> bool:
        residuals = self.residuals(structure)
        lags = max(min(LONGEST_AR, residuals.n // 5), structure.size + 3)
        test = attempt(ljung_box, residuals, lags, structure.size)
        return not isinstance(test, Unanswerable) and max(test.p_value, test.robust.p_value) < level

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

    def including(self, structures: list[Structure]) -> "Ranking":
        tried = tuple(dict.fromkeys((*self.tried, *structures)))
        return replace(self, best=min(tried, key=lambda one: self.trials.bic(one, self.dispersion)), tried=tried)

    def runners_up(self, within: float) -> list[Structure]:
        """The others whose BIC is less than `within` behind, best first."""
        scores = {structure: self.trials.bic(structure, self.dispersion) for structure in self.tried}
        bar = scores.pop(self.best) + within
        return sorted((structure for structure, score in scores.items() if score < bar), key=scores.__getitem__)

    @property
    def estimate(self) -> Estimate:
        """Of the best structure, on the whole series."""
        return Estimate.at(self.trials.whole.design, self.best, self.trials.whole.carried(self.best).point)


def _room(trials: Trials) -> int:
    """How many AR and MA parameters the series can bear."""
    return (trials.n - trials.search.design.k - 2) // VALUES_A_PARAMETER


def choose_plain(trials: Trials, seasonal: Structure, tried: tuple[Structure, ...] = ()) -> Ranking:
    """Try p and q by their rising sum, until larger ones gain nothing and the best leaves no autocorrelation."""
    base = seasonal._replace(p=0, q=0)
    ranking = Ranking(trials, base, (*tried, base))
    longest = min(LONGEST_BESIDE_SEASON if base.is_seasonal else LONGEST_AR, _room(trials) - base.size)
    for size in range(1, longest + 1):
        reached = ranking.best.p + ranking.best.q
        # Look two sizes past a small best order, as an AR(2) can hide from lag 1. A season makes that too slow.
        looked_ahead = size > (reached + 1 if base.is_seasonal else max(reached + 1, min(reached + 2, 4)))
        if looked_ahead and not trials.leaves_structure(ranking.best):
            break
        orders = [(size - q, q) for q in range(size + 1)]
        allowed = [(p, q) for p, q in orders if max(p, q) <= MOST_MIXED or not q or (not p and q <= LONGEST_MA)]
        ranking = replace(ranking, dispersion=1.0).including([base._replace(p=p, q=q) for p, q in allowed])
        if trials.search.best(ranking.best).loss < trials.n * math.log(ALMOST_EXACT):
            break  # what is left is rounding, which any order can chase
        ranking = replace(ranking, dispersion=trials.dispersion(ranking.best)).including([])
    return ranking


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
