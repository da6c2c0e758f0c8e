"""Running the analyses in order, and deciding what kind of process they show."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from service.domain.diagnosis.events import Event, Shifts, find_jumps, find_shifts, find_spikes, shift_penalty
from service.domain.diagnosis.season import Season, find_season
from service.domain.fitting import garch
from service.domain.fitting.estimation import ArmaEstimate
from service.domain.fitting.search import SEARCH_VALUES
from service.domain.fitting.selection import Choice, Selector, UnitRoots, attempt
from service.domain.kernels import Floats
from service.domain.portmanteau import Portmanteau, ljung_box
from service.domain.series import Series, Standardized
from service.domain.significance import HypothesisTest, PValue, chi_squared_p, outcome
from service.domain.transforms import detrend
from service.domain.volatility import Volatility, volatility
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
    "short", "sparse", "line", "deterministic", "flat", "shift", "residuals", "differencing", "explosive", "sticky"
]

SHORTEST, ENOUGH = 20, 50
STRICTER = 5  # a check overturns the simpler answer only at alpha over this, because several are made
NEGLIGIBLE_ACF = 0.05
LONGEST_TESTED = 200_000  # the unit-root and volatility tests take at most the latest so many steps
NOT_REACHED = Unanswerable("no_model", "No model was fitted, so there are no residuals to test.")


@dataclass
class Findings:
    """What has been learned so far. `series` is `original` with any spikes turned into gaps."""

    original: Series
    series: Series
    standard: Standardized
    alpha: float
    unit_roots: UnitRoots
    trimmed: int = 0  # steps lost with a spike at the very start
    doubt: Doubt | None = None
    season: Season | None = None
    spikes: list[Event] = field(default_factory=list)
    shifts: list[Event] = field(default_factory=list)
    jumps: list[Event] = field(default_factory=list)
    choice: Choice | None = None
    estimate: ArmaEstimate | None = None
    residual_test: Portmanteau | Unanswerable = NOT_REACHED
    volatility: Volatility | Unanswerable = NOT_REACHED
    clustering: HypothesisTest | Unanswerable = NOT_REACHED

    def describe(self, events: list[Event]) -> str:
        """Sizes and places in the user's terms. Spikes were found in `original`, and the rest in `series`."""
        series, scale = (self.original, 1.0) if events is self.spikes else (self.series, self.standard.scale)
        lost = 0 if series is self.original else self.trimmed
        places = (series.time.label(at) if series.time else f"position {lost + at + 1}" for at, _ in events)
        return ", ".join(f"{size * scale:+.3g} at {place}" for (_, size), place in zip(events, places, strict=True))

    @property
    def clustered(self) -> bool:
        return isinstance(self.clustering, HypothesisTest) and self.clustering.p_value < self.alpha / STRICTER

    @property
    def process(self) -> Process:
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


def latest(series: Series) -> Series:
    return series if len(series.values) <= LONGEST_TESTED else series.take(slice(-LONGEST_TESTED, None))


def _clustering(sizes: Volatility, alpha: float) -> HypothesisTest:
    """A one-sided test on the ACF of absolute values: at lag 1, as ARCH leaves it, or fading, as GARCH does."""
    ratios = np.nan_to_num([1.959964 * row.acf_abs / row.band for row in sizes.rows])
    weights = 0.9 ** np.arange(len(ratios))
    statistic = float(max(ratios[0], weights @ ratios / math.sqrt(weights @ weights)))
    # Twice the upper tail, for the two tries, is the chi-squared tail of the square.
    p = chi_squared_p(statistic**2, 1)._replace(kind="at_most") if statistic > 0 else PValue(1.0, 0.0, "at_most")
    null = "The size of one residual says nothing of the size of later ones."
    return HypothesisTest(*outcome(statistic, p, alpha, null, "volatility clustering"))


def _check(found: Findings, choice: Choice) -> None:
    """Fit the chosen model to the whole series and test what it leaves."""
    specification, terms = choice.specification, choice.p + choice.q
    estimate = ArmaEstimate.at(specification.problem, specification.search.carried(choice.p, choice.q), choice.p)
    found.choice, found.estimate = choice, estimate
    residuals = Series(estimate.residuals)
    lags = min(20, residuals.n // 5)
    for step in found.series.transform:  # a seasonal difference leaves its mark at its own lag
        if step.startswith("diff:") and int(step[5:]) < min(residuals.n // 3, 2000):
            lags = max(lags, int(step[5:]))
    test = found.residual_test = attempt(ljung_box, residuals, max(lags, terms + 3), terms, "ljung_box", found.alpha)
    found.volatility = sizes = attempt(volatility, latest(residuals), max(min(20, residuals.n // 5), 1))
    found.clustering = sizes if isinstance(sizes, Unanswerable) else _clustering(sizes, found.alpha)

    if (
        estimate.sigma * found.standard.scale < 10 * found.series.resolution
        or estimate.sigma < 1e-4 * estimate.problem.scale
    ):
        found.doubt = "deterministic"
    elif isinstance(test, Unanswerable):
        found.doubt = "sparse"
    elif (
        max(test.p_value, test.robust.p_value) < found.alpha / STRICTER
        and abs(test.effect.largest_acf) > NEGLIGIBLE_ACF
    ):
        found.doubt = "residuals"
    elif found.series.n < ENOUGH and choice.margin < 2:
        found.doubt = "differencing"
    elif found.clustered and found.process == "weak_white_noise" and found.series.n >= garch.SHORTEST:
        found.estimate = garch.estimate_garch(estimate)
    elif specification.d:
        found.jumps = [Event(at + specification.d, size) for at, size in find_jumps(estimate.residuals)]


def _values(standard: Standardized) -> Floats:
    return standard.z if standard.observed is None else np.where(standard.observed, standard.z, np.nan)


def _grows_exponentially(series: Series) -> bool:
    """Whether the logarithm is far nearer to a straight line than the series is."""
    if series.extent[1] <= 0 or series.extent[2] < 20 * series.extent[1]:
        return False
    thinned = Series(series.values[:: len(series.values) // 2000 + 1].copy())
    if thinned.n < SHORTEST or thinned.is_constant:
        return False
    logs = Series(np.log(thinned.values))
    curved, straight = (detrend(one).centered().scale / one.centered().scale for one in (thinned, logs))
    return straight < 0.02 and curved > 10 * straight


def _is_sticky(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(np.count_nonzero(steps == 0) >= max(0.75 * np.count_nonzero(steps == steps), 1))


def _try_runners_up(found: Findings, choice: Choice) -> None:
    """BIC is frugal, so an order a little behind may be the one that leaves clean residuals."""
    for other in choice.runners_up(10):
        trial = replace(found, doubt=None)
        _check(trial, other)
        if not trial.doubt and isinstance(trial.residual_test, Portmanteau) and not trial.residual_test.robust.reject:
            vars(found).update(vars(trial))
            return


def _leaves_nothing(found: Findings, shifts: Shifts) -> bool:
    return detrend(Series(shifts.rest, rounding=found.series.resolution / found.standard.scale + 1e-10)).is_constant


def _model(found: Findings, values: Floats) -> None:
    series = found.series
    level = find_shifts(values, sloped=False)
    if level and _leaves_nothing(found, level):
        found.doubt, found.shifts = "shift", level.events
        return
    choice = Selector(series, found.standard, robust=True).choose(None, found.unit_roots)
    wanders = bool(choice.specification.d) or choice.specification.trend == "linear"
    rivals = []
    for trend, shifts in (("constant", level), ("linear", find_shifts(values, sloped=True) if wanders else None)):
        if not shifts:
            continue
        if _leaves_nothing(found, shifts):
            found.doubt, found.shifts = "shift", shifts.events
            return
        # On the scale of the whole series, so that the two likelihoods can be compared.
        standard = found.standard._replace(z=np.nan_to_num(shifts.rest))
        rival = Selector(series, standard, robust=True).order(0, trend)
        rivals.append((rival.lead_over(choice) - len(shifts.events) * shift_penalty(series.n), rival, shifts.events))
    if rivals and (best := max(rivals, key=lambda entry: entry[0]))[0] > 0:
        found.doubt, found.choice, found.shifts = "shift", best[1], best[2]
    elif choice.specification.d and _is_sticky(values):
        found.doubt = "sticky"
    else:
        _check(found, choice)
        if found.doubt == "residuals" and choice.p + choice.q and series.n <= SEARCH_VALUES:
            _try_runners_up(found, choice)


def investigate(series: Series, alpha: float) -> Findings:
    standard = series.standardized(3, "A diagnosis")
    found = Findings(series, series, standard, alpha, UnitRoots.of(latest(series), True, alpha))
    if series.n < SHORTEST:
        found.doubt = "short"
        return found
    if detrend(series).is_constant:
        found.doubt = "line"
        return found
    values = _values(standard)
    found.season = find_season(series, values)
    if not found.season and (spikes := find_spikes(values)):
        masked = series.values.copy()
        masked[[spike.position for spike in spikes]] = np.nan
        found.spikes = [Event(at, size * standard.scale) for at, size in spikes]
        found.trimmed = int(np.isfinite(masked).argmax())
        series = found.series = replace(series, values=masked).trimmed()
        if series.is_constant or detrend(series).is_constant:
            found.doubt = "flat"
            return found
        found.standard, found.unit_roots = series.centered(), UnitRoots.of(latest(series), True, alpha)
        values = _values(found.standard)
        found.season = find_season(series, values)
    if found.season:
        return found
    if _grows_exponentially(series):
        found.doubt = "explosive"
    elif isinstance(attempt(_model, found, values), Unanswerable):
        found.doubt = "deterministic"
    return found
