"""One forecast of a series: by a formula if it follows one, naively if it is very short, else by several models."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from service.domain.modelling.attempt import attempt
from service.domain.modelling.forecasting.allowance import FOR_A_COMBINATION, FOR_ONE_MODEL, widening
from service.domain.modelling.forecasting.candidates import TrialPlan, chosen_candidate, simple_candidates
from service.domain.modelling.forecasting.combination import REACH, Member, Outlook, pool, trial_errors, weigh
from service.domain.modelling.forecasting.limits import (
    TAIL_DF,
    Interval,
    amount_limits,
    continuous_limits,
    count_limits,
)
from service.domain.modelling.forecasting.members.past import Past
from service.domain.modelling.forecasting.members.recipes import FOR_RARE_VALUES, RARE_MEAN, Recipe, recipes
from service.domain.modelling.forecasting.members.scales import Scale
from service.domain.modelling.forecasting.reply import WeightedModel
from service.domain.modelling.forecasting.simple import formula, may_be_chance, naive
from service.domain.modelling.forecasting.subject import ENOUGH, FEWEST_FOR_MODELS, Subject, ValueKind
from service.domain.modelling.prediction import in_forecast_units
from service.domain.modelling.remarks import event_notes
from service.domain.modelling.wall_clock import WallClock, wall_clock
from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.domain.series.preparation import prepare, with_future
from service.domain.series.series import Series
from service.errors import Unanswerable

ForecastMethod = Literal["formula", "naive", ValueKind]

REGRESSION_ROUNDING = 100  # times the values' own


@dataclass(frozen=True, kw_only=True)
class Ensemble:
    """A forecast before a level is chosen for its intervals. `outlook` is in the forecast's units times `unit`."""

    method: ForecastMethod
    outlook: Outlook
    unit: float
    models: tuple[WeightedModel, ...]
    periods: tuple[float, ...] = ()
    notes: tuple[Note, ...] = ()  # of the events that were allowed for
    is_binary: bool = False
    df: float = TAIL_DF
    trial_errors: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def center(self) -> Floats:
        with np.errstate(over="ignore"):
            return self.outlook.center / self.unit

    def limits(self, alpha: float) -> Interval:
        with np.errstate(over="ignore", invalid="ignore"):
            if self.method == "counts":
                return count_limits(Outlook(*np.array(self.outlook) / self.unit), alpha, self.is_binary)
            if self.method == "amounts":
                lower, upper = amount_limits(self.outlook, alpha)
            else:
                lower, upper = continuous_limits(self.outlook, alpha, self.trial_errors, self.df)
            return Interval(lower / self.unit, upper / self.unit)


def _alone(name: str, scale: Scale = "values") -> tuple[WeightedModel]:
    return (WeightedModel(name=name, weight=1.0, scale=scale, chosen=False),)


def _by_formula(subject: Subject) -> Ensemble | None:
    history, horizon, unit = subject.history, subject.horizon, subject.unit
    if may_be_chance(history.values):
        return None
    effect, ahead = np.split(subject.plain_effect, [len(subject.values)])
    rounding = history.resolution * unit * (REGRESSION_ROUNDING if history.regressors else 1)
    periods = tuple(season.period for season in subject.seasons)
    if not (found := formula(subject.values - effect, (*periods, *history.periods), horizon, rounding)):
        return None
    name, path = found
    outlook = Outlook(path + ahead, np.zeros(horizon), np.zeros(horizon))
    return Ensemble(method="formula", outlook=outlook, unit=unit, models=_alone(name), periods=periods)


def _naively(subject: Subject) -> Ensemble:
    count, is_growth = subject.history.n, subject.scale == "logarithms" and not subject.history.regressors
    if is_growth:
        path, error = naive(np.log(subject.values), subject.horizon, is_short=False)
        outlook = Outlook.between(*(np.exp(path + side * REACH * error) for side in (0, -1, 1)))
    else:
        effect, ahead = np.split(subject.plain_effect, [len(subject.values)])
        path, error = naive(subject.values - effect, subject.horizon, is_short=count < FEWEST_FOR_MODELS)
        outlook = Outlook(path + ahead, error, error)
    df = min(max(count - 1.0, 2.0), TAIL_DF)
    models = _alone("last value with drift", "logarithms" if is_growth else "values")
    return Ensemble(method="naive", outlook=outlook, unit=subject.unit, models=models, df=df)


def _recipes(subject: Subject, past: Past) -> Sequence[Recipe]:
    if subject.kind == "continuous":
        return recipes(past.periods, subject.history.periods, subject.history.n, subject.course)
    return (RARE_MEAN,) if subject.ends_in_rare_value else FOR_RARE_VALUES


def _candidates(subject: Subject, trials: TrialPlan) -> list[Member]:
    horizon, found = subject.horizon, []
    if past := subject.past:
        found = simple_candidates(_recipes(subject, past), past, horizon, trials)
        if not found:  # the events are all that is random, as in a constant with a spike
            found = simple_candidates(FOR_RARE_VALUES, replace(past, events=()), horizon, trials)
    if subject.choice:
        chosen = attempt(chosen_candidate, subject.choice.fitted, subject.values, subject.unit, horizon, trials)
        if not isinstance(chosen, Unanswerable):
            found.insert(0, chosen)
    return [one for one in found if one.outlook.is_finite]


def _event_notes(subject: Subject) -> list[Note]:
    if choice := subject.choice:
        return event_notes(choice.fitted.series, choice.decomposition.events)
    return event_notes(subject.history, subject.past.events) if subject.past else []


def _by_models(subject: Subject) -> Ensemble | None:
    count = subject.history.n
    if count < FEWEST_FOR_MODELS:
        return None
    trials = TrialPlan.within(len(subject.values), min(subject.pattern_periods, default=1))
    if not (candidates := _candidates(subject, trials)):
        return None
    truth = trials.truth(subject.values)
    weights = weigh(candidates, truth, count)
    center, below, above = pool([one.outlook for one in candidates], weights)
    strength = FOR_A_COMBINATION if subject.past else FOR_ONE_MODEL
    wider = widening(subject.horizon, count, strength, keeps_level=subject.course == "level")
    return Ensemble(
        method=subject.kind,
        outlook=Outlook(center, below * wider, above * wider),
        unit=subject.unit,
        models=tuple(
            WeightedModel(name=one.name, weight=weight, scale=one.scale, chosen=one.is_chosen)
            for one, weight in zip(candidates, weights.center.tolist(), strict=True)
            if weight or one.is_chosen
        ),
        periods=subject.periods,
        notes=tuple(_event_notes(subject)),
        is_binary=subject.history.largest == 1 and count >= ENOUGH,
        trial_errors=trial_errors(candidates, weights, truth),
    )


def _on_the_wall_clock(series: Series, history: Series, wall: WallClock) -> Series:
    """Prepared again from its history, with its regressors as they are."""
    overhang, known = series.origin.overhang, series.origin.future_regressors
    lost = np.full(len(history.values) - len(series.values) - overhang, np.nan)
    past = {name: np.concatenate((lost, column, known[name][:overhang])) for name, column in series.regressors.items()}
    sent = with_future(replace(history, regressors=past, transform=()), {name: known[name][overhang:] for name in past})
    return prepare(wall.series(sent), series.transform[len(history.transform) :])


def ensemble(series: Series, horizon: int, may_turn_negative: bool = False) -> Ensemble:
    """The regressors, if any, must be known for `horizon` steps."""
    history = in_forecast_units(series)
    if wall := wall_clock(history, horizon):
        made = ensemble(_on_the_wall_clock(series, history, wall), int(wall.ahead.max()) + 1, may_turn_negative)
        return replace(made, outlook=Outlook(*np.array(made.outlook)[:, wall.ahead]))
    subject = Subject(series, horizon, may_turn_negative)
    # Growth can overflow far ahead. A model that does is left out, and a formula gives infinity.
    with np.errstate(over="ignore", invalid="ignore"):
        return _by_formula(subject) or _by_models(subject) or _naively(subject)
