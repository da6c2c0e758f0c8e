"""Decompose, choose and check, and the kind of process that they add up to."""

from dataclasses import dataclass
from typing import Literal

from service.domain.analyses.significance import HypothesisTest
from service.domain.modelling.attempt import attempt
from service.domain.modelling.check import STRICTER, Check, Doubt, check
from service.domain.modelling.choice.choose import Choice, choose
from service.domain.modelling.choice.unit_roots import UnitRoots
from service.domain.modelling.decomposition.decompose import Decomposition, decompose
from service.domain.modelling.fitted import FittedModel
from service.domain.modelling.lazy import lazy
from service.domain.modelling.logarithm import wants_log
from service.domain.modelling.remarks import CLOSE_CALL
from service.domain.processes.structure import Structure
from service.domain.series.series import Series
from service.domain.series.transforms import apply
from service.errors import Unanswerable

ProcessKind = Literal[
    "white_noise",
    "weak_white_noise",
    "ar",
    "ma",
    "arma",
    "random_walk",
    "integrated",
    "trend_stationary",
    "seasonal",
    "unclear",
]
SHORTEST, ENOUGH = 20, 50


@dataclass(frozen=True)
class Stages:
    """`series` is what was modelled: the `sent` one, or its logarithm. There is no check without a choice."""

    sent: Series
    series: Series
    alpha: float
    unit_roots: UnitRoots
    decomposition: Decomposition
    choice: Choice | None
    check: Check | None

    @property
    def took_log(self) -> bool:
        return self.series is not self.sent

    @property
    def fitted(self) -> FittedModel | None:
        return self.choice.fitted if self.choice else None

    @lazy
    def periods(self) -> tuple[float, ...]:
        """The model's, or the seasons found where no model holds them.

        A negative correlation at the period is no season: it is the mark of a seasonal adjustment or difference.
        """
        if not self.choice or self.choice.is_fixed:
            return tuple(season.period for season in self.decomposition.seasons)
        fitted = self.choice.fitted
        factors = fitted.estimate.factors
        if fitted.structure.D or sum(factors.seasonal_ar[:1]) + sum(factors.seasonal_ma[:1]) > 0:
            return fitted.periods
        return tuple(period for period in fitted.periods if period != fitted.structure.period)

    @property
    def is_clustered(self) -> bool:
        """Whether the size of the shocks comes and goes, rather than changing for good."""
        test = self.check and self.check.clustering
        return isinstance(test, HypothesisTest) and test.p_value < self.alpha / STRICTER

    @lazy
    def doubt(self) -> Doubt | Literal["short", "line", "fixed", "differencing"] | None:
        if self.series.n < SHORTEST:
            return "short"
        if not (self.choice and self.check):
            return "explosive" if self.took_log else "fixed" if self.decomposition.events or self.periods else "line"
        if self.choice.is_fixed:
            return "fixed"
        if not self.check.doubt and self.series.n < ENOUGH and self.choice.ranking.margin < CLOSE_CALL:
            return "differencing"
        return self.check.doubt

    @lazy
    def process(self) -> ProcessKind:
        """What the series is between its events."""
        if self.periods:
            return "seasonal"
        if self.doubt or not self.fitted:
            return "unclear"
        structure = self.fitted.structure
        if structure.d:
            return "random_walk" if structure == Structure(d=1) else "integrated"
        if self.fitted.specification.trend == "linear" or self.fitted.model.ramps:
            return "trend_stationary"
        if structure.p or structure.P:
            return "arma" if structure.q or structure.Q else "ar"
        if structure.q or structure.Q:
            return "ma"
        return "white_noise" if self.fitted.noise == "gaussian" else "weak_white_noise"


def investigate(sent: Series, alpha: float) -> Stages:
    sent.standardized(3, "A diagnosis")
    series = apply(sent, "log") if wants_log(sent) else sent
    decomposition = decompose(series)
    found = attempt(choose, series, decomposition)
    choice = None if isinstance(found, Unanswerable) else found
    checked = check(choice.fitted, decomposition.events, alpha) if choice else None
    unit_roots = UnitRoots.of(sent, "linear", alpha, known=choice.ranking.unit_roots if choice else None)
    return Stages(sent, series, alpha, unit_roots, decomposition, choice, checked)
