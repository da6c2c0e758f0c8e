"""Choosing the seasonal difference, then the plain one and the trend."""

import math
from dataclasses import replace

import numpy as np

from service.domain.gate import Trend
from service.domain.modelling.attempt import attempt
from service.domain.modelling.choice.orders import Ranking, Trials, choose_plain
from service.domain.modelling.choice.unit_roots import UnitRoots
from service.domain.modelling.estimation.estimate import ROUGH_TOLERANCE, Estimate
from service.domain.modelling.estimation.polynomials import points_at
from service.domain.modelling.estimation.search import QUICK_TRIALS, descend
from service.domain.modelling.specification import Specification
from service.domain.processes.structure import Factors, Structure
from service.domain.series.series import Series
from service.errors import Unanswerable

SHORTEST_TO_DIFFERENCE = 12
DRIFT_THRESHOLD = 3.84  # a squared t-ratio: the 5% level
# n (1 - seasonal AR coefficient) is seldom above this at a seasonal unit root (Dickey, Hasza and Fuller, 1984).
SEASONAL_UNIT_ROOT = 20
LASTING_SEASON = 0.95  # a seasonal AR coefficient past which a difference forecasts as well, however long the series
SEASONAL_START = Factors.of(ar=[0.0], ma=[-0.5], seasonal_ar=[0.9], seasonal_ma=[-0.5])  # near the airline model
MISFIT_LEVEL = 0.01  # of the residual test, for it to overrule BIC on d
MAY_WANDER, MOST_REVERSION = 30, 0.3  # the like bound for 1 - ar[1] - …, as n times it and as itself


def seasonal_part(series: Series, period: int) -> Structure:
    """A seasonal difference and MA term if the pattern lasts, and a seasonal AR term if it fades.

    Both are nested in ARIMA(1,1,1)(1,0,1), whose seasonal AR coefficient tells them apart.
    """
    both = Structure(1, 1, 1, 1, 0, 1, period)
    design = Trials(Specification(series, both, "constant")).search.design
    start = points_at(SEASONAL_START.joined[None], both.shape)
    point = descend(design, both, start, tolerance=ROUGH_TOLERANCE, most_trials=QUICK_TRIALS)[0].point
    memory = math.tanh(both.split(point).seasonal_ar[0])
    if memory > min(1 - SEASONAL_UNIT_ROOT / design.n, LASTING_SEASON):
        return Structure(D=1, Q=1, period=period)
    return Structure(P=1, period=period)


def _restricted_deviance(ranking: Ranking) -> float:
    """Minus twice the restricted log likelihood, which integrates out the trend and so is comparable across d."""
    found = attempt(lambda: ranking.estimate)
    if isinstance(found, Unanswerable):
        return math.inf
    design = found.design
    pivots = found.triangle.diagonal()[design.sample.unknown_starts : -1]
    if not (pivots > 0).all():
        return math.inf
    n, free, log_variance = design.n, design.n - design.k, math.log(2 * math.pi * found.sigma**2)
    information = np.log(pivots).sum() - 2 * np.log(ranking.trials.specification.conversion.diagonal()).sum()
    determinant = -2 * found.log_likelihood - n * (log_variance + 1)
    return float(free * (log_variance + math.log(n / free) + 1) + determinant + information)


def _misfits(ranking: Ranking) -> bool:
    return ranking.trials.leaves_structure(ranking.best, level=MISFIT_LEVEL)


def _may_wander(ranking: Ranking) -> bool:
    """Whether what the model takes for stationary might have a unit root of its own."""
    ar = ranking.trials.estimate(ranking.best).factors.ar
    return bool(1 - ar.sum() < min(MAY_WANDER / ranking.trials.n, MOST_REVERSION))


class Differences:
    """The choice of d and the trend, beside a seasonal part that is given. `trend` is None unless it is given too."""

    def __init__(self, series: Series, seasonal: Structure, trend: Trend | None) -> None:
        self.series, self.seasonal, self.trend = series, seasonal, trend
        self._trials: dict[tuple[int, Trend], Trials] = {}
        self._rankings: dict[tuple[int, Trend], Ranking] = {}

    def trials(self, d: int, trend: Trend) -> Trials:
        key: tuple[int, Trend] = (d, "linear" if d + self.seasonal.D and trend == "constant" else trend)
        if key not in self._trials:
            self._trials[key] = Trials(Specification(self.series, self.seasonal._replace(d=d), trend))
        return self._trials[key]

    def ranking(self, d: int, trend: Trend) -> Ranking:
        trials = self.trials(d, trend)
        key = (d, trials.specification.trend)
        if key not in self._rankings:
            self._rankings[key] = choose_plain(trials, self.seasonal._replace(d=d))
        return self._rankings[key]

    def _shows_trend(self, structure: Structure, fitted_in: Trials) -> bool:
        """Whether the slope's or drift's squared t-ratio, with these ARMA errors, earns it a place."""
        design = self.trials(structure.d, "linear").specification.design
        found = Estimate.at(design, structure, fitted_in.search.best(structure).point)
        threshold = DRIFT_THRESHOLD if structure.lags else math.log(design.n) + 2
        precision = found.triangle[-2, -2] / found.sigma**2 * (design.n - design.k) / design.n
        return bool(found.coefficients[-1] ** 2 * precision > threshold)

    def with_trend(self, d: int) -> Ranking:
        """Unless the trend is given, AR(1) errors give a first opinion on it, and the chosen order the last."""
        if d + self.seasonal.D >= 2:
            return self.ranking(d, "none")
        if self.trend is not None:
            return self.ranking(d, self.trend)
        flat: Trend = "none" if d + self.seasonal.D else "constant"
        sloped = self._shows_trend(self.seasonal._replace(p=1, d=d), self.trials(d, "linear"))
        ranking = self.ranking(d, "linear" if sloped else flat)
        if self._shows_trend(ranking.best, ranking.trials) == sloped:
            return ranking
        return self.ranking(d, flat if sloped else "linear")

    def _better(self, lower: Ranking, higher: Ranking) -> Ranking:
        """Of two d, by BIC with the same polynomial in time left free in both."""
        twice = len(higher.best.lags) == 2
        names = {*lower.trials.specification.names, *higher.trials.specification.names}
        sloped = twice or self.trend == "linear" or bool(names & {"slope", "drift"})
        below = self.ranking(lower.best.d, "linear" if sloped else "constant")
        above = self.ranking(higher.best.d, "linear" if sloped and not twice else "none")
        gain = (_restricted_deviance(above) - _restricted_deviance(below)) / max(below.dispersion, above.dispersion)
        lead = gain - (below.best.size - above.best.size) * math.log(self.series.n)
        if lead < 0 and _misfits(above) and not _misfits(below):  # the difference stands in for a longer memory
            return lower
        return replace(lower if lead > 0 else higher, margin=abs(lead))

    def choose(self) -> Ranking:
        """Unit-root tests settle d where they are clear, and BIC where they are not or a season would mislead them."""
        if self.series.n - self.seasonal.start_up < SHORTEST_TO_DIFFERENCE or self.seasonal.D > 1:
            return self.with_trend(0)
        if self.seasonal.D:
            return self._given(None)
        tests = UnitRoots.of(self.series, "linear" if self.trend in (None, "linear") else "constant")
        return replace(self._given(tests.verdict), unit_roots=tests)

    def _given(self, unit_root: bool | None) -> Ranking:
        if unit_root is False:
            return self.with_trend(0)
        chosen = once = self.with_trend(1)
        if unit_root is None:
            chosen = self._better(self.with_trend(0), once)
        # Two unit roots can pass for none: an AR(2) in levels mimics them better than one difference does.
        if self.seasonal.D or not (_may_wander(chosen) and _may_wander(once)):
            return chosen
        twice = attempt(self.with_trend, 2)
        return chosen if isinstance(twice, Unanswerable) else self._better(chosen, twice)
