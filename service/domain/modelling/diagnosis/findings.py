"""What has been learned about a series, and the kind of process that it adds up to."""

from dataclasses import dataclass, field
from typing import Literal

from service.domain.analyses.portmanteau import Portmanteau
from service.domain.analyses.significance import HypothesisTest
from service.domain.analyses.volatility import Volatility
from service.domain.modelling.diagnosis.changes import VarianceShift
from service.domain.modelling.diagnosis.events import Event
from service.domain.modelling.diagnosis.season import Season
from service.domain.modelling.estimation.estimate import ArmaEstimate
from service.domain.modelling.selection import Choice, UnitRoots
from service.domain.series.series import Series, Standardized
from service.errors import Unanswerable

Process = Literal[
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
Doubt = Literal[
    "short",
    "sparse",
    "line",
    "deterministic",
    "flat",
    "shift",
    "residuals",
    "differencing",
    "explosive",
    "sticky",
    "bend",
]

SHORTEST, ENOUGH = 20, 50
STRICTER = 5  # a check overturns the simpler answer only at alpha over this, because several are made
NOT_REACHED = Unanswerable("no_model", "No model was fitted, so there are no residuals to test.")


@dataclass
class Findings:
    """What has been learned so far.

    `series` is `original` with gaps for its `incidents`: the spikes and bursts. Events are kept
    in the positions and units of `original`.
    """

    original: Series
    series: Series
    standard: Standardized
    alpha: float
    unit_roots: UnitRoots
    trimmed: int = 0  # steps lost with an incident at the very start
    doubt: Doubt | None = None
    season: Season | None = None
    incidents: list[Event] = field(default_factory=list)
    shifts: list[Event] = field(default_factory=list)
    jumps: list[Event] = field(default_factory=list)
    kinks: list[Event] = field(default_factory=list)
    variance_shift: VarianceShift | None = None
    choice: Choice | None = None
    estimate: ArmaEstimate | None = None
    residual_test: Portmanteau | Unanswerable = NOT_REACHED
    volatility: Volatility | Unanswerable = NOT_REACHED
    clustering: HypothesisTest | Unanswerable = NOT_REACHED

    def placed(self, events: list[Event], offset: int = 0) -> list[Event]:
        """From the positions of `series`, less `offset`, and its standard deviations."""
        return [Event(at + self.trimmed + offset, size * self.standard.scale, length) for at, size, length in events]

    @property
    def recent(self) -> Event | None:
        """A burst that has not ended, and so may be a new level."""
        end = len(self.original.values)
        return next((one for one in self.incidents if one.length > 1 and one.position + one.length == end), None)

    @property
    def clustered(self) -> bool:
        return not self.variance_shift and self.rejects(self.clustering)

    def rejects(self, test: HypothesisTest | Unanswerable) -> bool:
        return isinstance(test, HypothesisTest) and test.p_value < self.alpha / STRICTER

    @property
    def process(self) -> Process:
        changed = self.recent or (self.variance_shift and self.background == "white_noise")
        return "unclear" if changed and not self.season else self.background

    @property
    def background(self) -> Process:
        """The process, but for a recent shift or a change of variance."""
        if self.season:
            return "seasonal"
        if self.doubt or not self.choice:
            return "unclear"
        p, q, specification = self.choice.p, self.choice.q, self.choice.specification
        if specification.d:
            return "random_walk" if (p, specification.d, q) == (0, 1, 0) else "integrated"
        if specification.trend == "linear":
            return "trend_stationary"
        return (
            "arma" if p and q else "ar" if p else "ma" if q else "weak_white_noise" if self.clustered else "white_noise"
        )
