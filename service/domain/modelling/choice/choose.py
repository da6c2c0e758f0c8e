"""From a series and its decomposition to a fitted model. `fit`, `diagnose` and `forecast` all come here.

The events and the seasons give the terms. The orders are chosen on the series less those, and then everything is
estimated together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from service.domain.analyses.portmanteau import Statistics, portmanteau_statistics
from service.domain.gate import Trend
from service.domain.modelling import terms
from service.domain.modelling.attempt import attempt
from service.domain.modelling.check import OVERTURNING_LEVEL, clustering, misfits, residual_lags
from service.domain.modelling.choice.cycles import cycles
from service.domain.modelling.choice.differences import Differences, seasonal_part
from service.domain.modelling.choice.orders import Ranking, choose_seasonal
from service.domain.modelling.decomposition.decompose import Decomposition, decompose
from service.domain.modelling.decomposition.event import Event
from service.domain.modelling.estimation import garch, starts
from service.domain.modelling.estimation.search import SEARCH_VALUES
from service.domain.modelling.fitted import Criteria, FittedModel, NoiseKind
from service.domain.modelling.specification import Specification
from service.domain.processes.structure import LONGEST_SEASONAL, Structure
from service.domain.series.series import Series
from service.errors import Unanswerable

SHORTEST = 6
MOST_SEASONAL_WORK = 20_000_000  # the length times the period's square: past it, the filter's cost calls for a cycle
FEWEST_SEASONS = 3  # for a seasonal ARIMA part; a difference would take too much of fewer
MOST_SPIKES = 12  # as terms; any others are left out, as bursts are
RUNNER_UP, PASSING_LEVEL = (
    10,
    0.05,
)  # how far behind in BIC an order may be, and the level of the test that it must pass
HEAVY_TAILS = 3.0  # standard errors of the kurtosis


@dataclass(frozen=True)
class Choice:
    """The chosen model, what it was chosen from, and how clearly."""

    fitted: FittedModel
    decomposition: Decomposition
    ranking: Ranking
    is_fixed: bool  # the seasons and events leave nothing random, so the model is of the series with them in it

    @property
    def holds_changes(self) -> bool:
        """Whether the model has a term for the level shifts and trend breaks, if there are any."""
        has_terms = any(isinstance(term, terms.Step | terms.Ramp) for term in self.fitted.specification.others)
        return has_terms or not any(event.kind in ("level_shift", "trend_break") for event in self.decomposition.events)

    @property
    def candidates(self) -> list[tuple[Structure, Criteria]]:
        """Each structure that was tried, with constant variance, least BIC first."""
        trials, others = self.ranking.trials, self.fitted.estimate.design.k + 1
        design = trials.search.design
        units = design.n * (math.log(design.scale) + math.log(trials.specification.scale))
        if trials.search is trials.whole:
            units -= design.starts.log_jacobian
        maxima = {structure: -trials.search.best(structure).loss - units for structure in self.ranking.tried}
        if trials.search is trials.whole and self.fitted.noise == "gaussian":
            maxima[self.fitted.structure] = self.fitted.criteria.log_likelihood
        found = []
        for structure in maxima:
            best = max(value for other, value in maxima.items() if structure.contains(other))
            found.append((structure, Criteria.of(best, structure.size + others, design.n)))
        return sorted(found, key=lambda candidate: candidate[1].bic)


def held_by_terms(series: Series, events: Sequence[Event]) -> tuple[Series, tuple[terms.Term, ...]]:
    """A term for each event that has one, and the series with gaps for the runs of bad values, which have no shape."""
    found: list[terms.Intervention] = []
    values, spikes = series.values, 0
    for event in events:
        if event.kind == "level_shift" or (event.kind == "burst" and event.ongoing):  # which may be a new level
            found.append(terms.Step(event.start))
        elif event.kind == "trend_break":
            found.append(terms.Ramp(event.start))
        elif event.kind == "spike" and event.stop - event.start == 1 and spikes < MOST_SPIKES:
            found.append(terms.Spike(event.start))
            spikes += 1
        elif event.kind in ("spike", "burst") or (event.kind == "flatline" and not event.ongoing):
            values = values.copy() if values is series.values else values
            values[event.start : event.stop] = np.nan
    return replace(series, values=values), tuple(sorted(set(found), key=lambda term: (term.position, term.names)))


def _adjusted(series: Series, others: Sequence[terms.Term], seasonal: Structure) -> Series:
    """Less the terms, estimated beside a trend and AR(2) errors, which can stand in for a difference or for none."""
    if not others:
        return series
    structure = seasonal._replace(p=2)
    specification = Specification(series, structure, "linear", others)
    fitted = FittedModel.of(specification, structure, np.zeros(structure.size), rough=True)
    return specification.adjusted(fitted.estimate.coefficients)


def _suits_seasonal_arima(period: float, series: Series) -> bool:
    length = len(series.values)
    is_cheap = period <= LONGEST_SEASONAL and length * period**2 <= MOST_SEASONAL_WORK
    return period == int(period) and period > 1 and is_cheap and series.n >= FEWEST_SEASONS * period + 2


def _expected_period(series: Series) -> int | None:
    """Where seasonal AR or MA terms may help though no pattern shows: at the calendar's period, or a difference's."""
    differences = [int(step[5:]) for step in series.transform if step.startswith("diff:")]
    expected = series.periods if series.given_periods is not None else (*differences, *series.periods)
    return next((int(period) for period in expected if _suits_seasonal_arima(period, series)), None)


def _rank(series: Series, period: int | None, seasonal: Structure | None, trend: Trend | None) -> Ranking:
    if seasonal is not None:
        return Differences(series, seasonal, trend).choose()
    ranking = Differences(series, seasonal_part(series, period) if period else Structure(), trend).choose()
    period = period or _expected_period(series)
    return choose_seasonal(ranking, period) if period else ranking


def _passing(ranking: Ranking) -> Structure:
    """BIC is frugal, so a structure a little behind may be the one that leaves clean residuals."""
    trials, best = ranking.trials, ranking.best

    def tested(structure: Structure) -> Statistics | Unanswerable:
        residuals = trials.residuals(structure)
        return attempt(portmanteau_statistics, residuals, residual_lags(residuals, structure), structure.size)

    if not best.size or isinstance(test := tested(best), Unanswerable):
        return best
    if misfits(test.p, test.robust_p, test.effect, OVERTURNING_LEVEL):
        for other in ranking.runners_up(RUNNER_UP):
            if isinstance(test := tested(other), Statistics) and test.robust_p.value >= PASSING_LEVEL:
                return other
    return best


def _fit(series: Series, others: Sequence[terms.Term], ranking: Ranking) -> FittedModel:
    structure, trials = _passing(ranking), ranking.trials
    specification = trials.specification
    if others or specification.differences != structure.differences_only:
        specification = Specification(series, structure, specification.trend, others)
    if structure.is_seasonal or specification.design.is_wide or series.n > starts.LONG:
        return FittedModel.of(specification, structure, trials.whole.carried(structure).point)
    return FittedModel.of(specification, structure)


def _needs(without: FittedModel, lasting: Sequence[terms.Term]) -> bool:
    """Whether steps and ramps improve the best model that has none, whose own wandering can look like them.

    Each is charged as BIC charges a parameter, and there is one more such charge for the search over places.
    """
    bare = without.specification
    specification = Specification(without.series, without.structure, bare.trend, (*bare.others, *lasting))
    found = FittedModel.of(specification, without.structure, without.estimate.point, rough=True)
    gain = 2 * (found.estimate.log_likelihood - without.estimate.log_likelihood)
    return gain > (len(lasting) + 1) * math.log(without.series.n)


def _choose_with_terms(
    series: Series, decomposition: Decomposition, trend: Trend | None, seasonal: Structure | None
) -> tuple[FittedModel, Ranking]:
    ordinary, events = held_by_terms(series, decomposition.events)
    periods = [season.period for season in decomposition.seasons]
    period = next((int(period) for period in periods if _suits_seasonal_arima(period, ordinary)), None)
    if seasonal is not None:
        period = seasonal.period if seasonal.is_seasonal else None
    fixed = cycles(ordinary, [other for other in periods if other != period], period)
    rough = Structure(D=1, Q=1, period=period) if period else Structure()

    def chosen_with(marks: Sequence[terms.Term]) -> tuple[FittedModel, Ranking]:
        others = (*terms.regressor_terms(series), *fixed, *marks)
        ranking = _rank(_adjusted(ordinary, others, rough), period, seasonal, trend)
        return _fit(ordinary, others, ranking), ranking

    spikes = [term for term in events if isinstance(term, terms.Spike)]
    lasting = [term for term in events if term not in spikes]
    if lasting and ordinary.n <= SEARCH_VALUES:  # in a longer series, decompose has the power to tell the two apart
        without = chosen_with(spikes)
        if not _needs(without[0], lasting):
            return without
    return chosen_with(events)


def _with_chosen_noise(fitted: FittedModel, events: Sequence[Event]) -> FittedModel:
    """GARCH for weak white noise, whose variance is all that there is to model; t shocks if its tails stay heavy."""
    structure, series = fitted.structure, fitted.series
    is_noise = structure == Structure() and fitted.specification.trend != "linear" and not fitted.periods
    if not is_noise or series.n < garch.SHORTEST:
        return fitted
    test = attempt(clustering, fitted, events)
    if isinstance(test, Unanswerable) or test.p_value >= OVERTURNING_LEVEL:
        return fitted
    if isinstance(normal := attempt(fitted.with_noise, "garch"), Unanswerable):
        return fitted
    squares = normal.standardized_residuals**2
    excess = np.nanmean(squares * squares) / np.nanmean(squares) ** 2 - 3
    if excess <= HEAVY_TAILS * math.sqrt(24 / series.n):
        return normal
    return normal if isinstance(heavy := attempt(fitted.with_noise, "garch_t"), Unanswerable) else heavy


def decomposition_of(series: Series) -> Decomposition:
    """Of what the regressors leave, since they may account for a season or an event."""
    regressors = terms.regressor_terms(series)
    if regressors:
        Specification(series, Structure(), "constant", regressors).require_regressors()
    rest = attempt(_adjusted, series, regressors, Structure())
    return decompose(series if isinstance(rest, Unanswerable) else rest)


def choose(
    series: Series,
    decomposition: Decomposition | None = None,
    trend: Trend | None = None,
    seasonal: Structure | None = None,
    noise: NoiseKind | None = None,
) -> Choice:
    """Whichever of the trend, the seasonal part and the noise is None is chosen too."""
    series.standardized(SHORTEST, "Choosing a model")
    decomposition = decomposition or decomposition_of(series)
    found = attempt(_choose_with_terms, series, decomposition, trend, seasonal)
    if is_fixed := isinstance(found, Unanswerable):
        regressors = terms.regressor_terms(series)
        ranking = _rank(_adjusted(series, regressors, Structure()), None, seasonal or Structure(), trend)
        found = _fit(series, regressors, ranking), ranking
    assert not isinstance(found, Unanswerable)
    fitted, ranking = found
    fitted = fitted.with_noise(noise) if noise else _with_chosen_noise(fitted, decomposition.events)
    return Choice(fitted, decomposition, ranking, is_fixed)
