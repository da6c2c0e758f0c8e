"""One forecast of a series: by a formula if it follows one, naively if it is very short, else by several models."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from service.domain.modelling.attempt import attempt
from service.domain.modelling.choice.choose import Choice, choose
from service.domain.modelling.choice.logarithm import wants_log
from service.domain.modelling.decomposition.decompose import decompose
from service.domain.modelling.fitted import FittedModel
from service.domain.modelling.forecasting import members
from service.domain.modelling.forecasting.allowance import FOR_A_COMBINATION, FOR_ONE_MODEL, widening
from service.domain.modelling.forecasting.candidates import Trials, chosen_candidate, simple_candidates
from service.domain.modelling.forecasting.combination import REACH, Candidate, Outlook, pool, trial_errors, weigh
from service.domain.modelling.forecasting.limits import TAIL_DF, Limits, amount_limits, continuous_limits, count_limits
from service.domain.modelling.forecasting.past import Past, least_squares_effect, regressors_effect
from service.domain.modelling.forecasting.reply import WeightedModel
from service.domain.modelling.forecasting.scales import Scale, suitable_scale
from service.domain.modelling.forecasting.simple import formula, naive
from service.domain.modelling.lazy import lazy
from service.domain.modelling.prediction import in_forecast_units
from service.domain.modelling.seasons.find import Season, find_seasons
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Series, exact_unit
from service.domain.series.transforms import apply
from service.errors import Unanswerable

Method = Literal["formula", "naive", "counts", "amounts", "models"]

FEWEST_FOR_MODELS = 8
MANY_ZEROS, SMALL_COUNTS = 0.3, 5.0  # a share of the values, and a mean: beyond these nothing is near normal
EXPLAINS_ZEROS = 0.5  # a season with this share of the variance, such as sunshine's, says when the zeros come
LATEST = 30  # at least this many last values must agree, or the zeros were a time before the series began
STRAIGHT = 20.0  # the range of a series that is plainly a line, in standard deviations of its noise
LARGEST_COUNT = 1e6  # larger whole numbers are amounts, such as bytes
REGRESSION_ROUNDING = 100  # times the values' own


@dataclass(frozen=True, kw_only=True)
class Ensemble:
    """A forecast before a level is chosen for its intervals. `outlook` is in the forecast's units times `unit`."""

    method: Method
    outlook: Outlook
    unit: float
    models: tuple[WeightedModel, ...]
    periods: tuple[float, ...] = ()
    choice: Choice | None = None
    is_binary: bool = False
    df: float = TAIL_DF
    trial_errors: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def center(self) -> Floats:
        with np.errstate(over="ignore"):
            return self.outlook.center / self.unit

    def limits(self, alpha: float) -> Limits:
        with np.errstate(over="ignore", invalid="ignore"):
            if self.method == "counts":
                return count_limits(Outlook(*np.array(self.outlook) / self.unit), alpha, self.is_binary)
            if self.method == "amounts":
                lower, upper = amount_limits(self.outlook, alpha)
            else:
                lower, upper = continuous_limits(self.outlook, alpha, self.trial_errors, self.df)
            return Limits(lower / self.unit, upper / self.unit)


@dataclass(frozen=True)
class _Task:
    """`history` is `series` before the transforms that the forecast undoes."""

    series: Series
    history: Series
    horizon: int

    @lazy
    def unit(self) -> float:
        """Brings the values near 1, so that no square overflows."""
        return exact_unit(self.history.largest)

    @lazy
    def values(self) -> Floats:
        return np.append(self.history.values * self.unit, np.full(self.history.origin.overhang, np.nan))

    @lazy
    def seasons(self) -> tuple[Season, ...]:
        return find_seasons(self.history)

    @lazy
    def periods(self) -> tuple[float, ...]:
        """The schedule's shortest counts even if it does not show clearly, since a pattern is shrunk to what shows."""
        expected = (period for period in self.history.periods[:1] if 2 * period <= len(self.values))
        return tuple(sorted({*expected, *(season.period for season in self.seasons)}))

    @property
    def undone(self) -> tuple[str, ...]:
        return self.series.transform[len(self.history.transform) :]

    @lazy
    def plain_effect(self) -> Floats:
        return least_squares_effect(self.history, self.values, self.horizon)

    @lazy
    def method(self) -> Method:
        seen = self.history.values[~np.isnan(self.history.values)]
        if self.undone or seen.min() < 0 or sum(season.share for season in self.seasons) > EXPLAINS_ZEROS:
            return "models"
        is_whole = self.history.largest < LARGEST_COUNT and (seen == np.rint(seen)).all()
        latest = seen[-max(len(seen) // 4, LATEST) :]
        is_sparse = min(np.mean(seen == 0), np.mean(latest == 0)) >= MANY_ZEROS
        # Counts jump about. Small whole numbers that move slowly are readings, such as a queue's length.
        is_jumpy = np.count_nonzero(np.diff(seen)) >= MANY_ZEROS * len(seen)
        if is_whole and (is_sparse or (latest.mean() < SMALL_COUNTS and is_jumpy)):
            return "counts"
        return "amounts" if is_sparse else "models"

    def by_formula(self) -> Ensemble | None:
        effect, ahead = np.split(self.plain_effect, [len(self.values)])
        rounding = self.history.resolution * self.unit * (REGRESSION_ROUNDING if self.history.regressors else 1)
        if not (found := formula(self.values - effect, self.periods, self.horizon, rounding)):
            return None
        name, path = found
        outlook = Outlook(path + ahead, np.zeros(self.horizon), np.zeros(self.horizon))
        return Ensemble(method="formula", outlook=outlook, unit=self.unit, models=_alone(name))

    def naively(self) -> Ensemble:
        effect, ahead = np.split(self.plain_effect, [len(self.values)])
        is_short, is_growth = self.history.n < FEWEST_FOR_MODELS, self.scale(None) == "logarithms"
        if is_growth and not self.history.regressors:
            path, error = naive(np.log(self.values), self.horizon, is_short=False)
            outlook = Outlook.between(*(np.exp(path + side * REACH * error) for side in (0, -1, 1)))
        else:
            path, error = naive(self.values - effect, self.horizon, is_short)
            outlook = Outlook(path + ahead, error, error)
        return Ensemble(
            method="naive",
            outlook=outlook,
            unit=self.unit,
            models=_alone("last value with drift"),
            df=min(max(self.history.n - 1.0, 2.0), TAIL_DF),
        )

    def past(self, choice: Choice | None) -> Past | None:
        """None where the regressors' effect is on transformed values, which only the chosen model can undo."""
        values, periods, scale = self.values, self.periods, self.scale(choice)
        if self.method != "models":
            return Past(values=values, scale=scale, periods=periods, effect=self.plain_effect)
        steps = choice.fitted.series.transform[len(self.history.transform) :] if choice else None
        if choice and steps in ((), ("log",)) and len(self.series.values) == len(self.history.values):
            effect = regressors_effect(choice.fitted, self.series.origin.overhang + self.horizon)
            events, unit = choice.decomposition.events, None if steps else self.unit
            return Past(
                values=values, scale=scale, periods=periods, effect=effect * (unit or 1), events=events, event_unit=unit
            )
        if self.history.regressors:
            return None
        events = decompose(self.history).events
        return Past(
            values=values, scale=scale, periods=periods, effect=self.plain_effect, events=events, event_unit=self.unit
        )

    def scale(self, choice: Choice | None) -> Scale:
        if self.undone[:1] == ("log",):
            return "logarithms"
        if self.method != "models" or self.history.regressors:
            return "values"
        scale = suitable_scale(self.values, round(min(self.periods, default=1)))
        return "values" if scale == "square roots" and choice and _is_straight(choice.fitted) else scale

    def recipes(self, choice: Choice | None) -> Sequence[members.Recipe]:
        if self.method != "models":
            return members.FOR_RARE_VALUES
        return members.recipes(
            self.periods, self.history.periods, self.history.n, is_straight=bool(choice and _is_straight(choice.fitted))
        )

    def by_models(self) -> Ensemble | None:
        choice = _chosen(self.series) if self.method == "models" else None
        trials = Trials.within(len(self.values), min(self.periods, default=1))
        candidates: list[Candidate] = []
        if choice:
            chosen = attempt(chosen_candidate, choice.fitted, self.values, self.unit, self.horizon, trials)
            candidates += [] if isinstance(chosen, Unanswerable) else [chosen]
        if past := self.past(choice):
            candidates += simple_candidates(self.recipes(choice), past, self.horizon, trials)
        if not (candidates := [one for one in candidates if one.outlook.is_finite]):
            return None
        truth = trials.truth(self.values)
        weights = weigh(candidates, truth, self.history.n)
        center, below, above = pool([one.outlook for one in candidates], weights)
        wider = widening(self.horizon, self.history.n, FOR_A_COMBINATION if past else FOR_ONE_MODEL)
        return Ensemble(
            method=self.method,
            outlook=Outlook(center, below * wider, above * wider),
            unit=self.unit,
            models=tuple(
                WeightedModel(name=one.name, weight=weight, scale=one.scale, chosen=one.is_chosen)
                for one, weight in zip(candidates, weights.center.tolist(), strict=True)
                if weight or one.is_chosen
            ),
            periods=self.periods,
            choice=choice,
            is_binary=self.history.largest == 1 and self.history.n >= LATEST,
            trial_errors=trial_errors(candidates, weights, truth),
        )


def _alone(name: str) -> tuple[WeightedModel]:
    return (WeightedModel(name=name, weight=1.0, scale="values", chosen=False),)


def _is_straight(fitted: FittedModel) -> bool:
    """Whether the values stay close to a line, which square roots would bend."""
    is_line = fitted.specification.trend == "linear" and not fitted.structure.lags
    _, least, greatest = fitted.series.extent
    return is_line and "log" not in fitted.series.transform and STRAIGHT * fitted.sigma < greatest - least


def _chosen(series: Series) -> Choice | None:
    """The model that `diagnose` reports, or `fit` where there are regressors."""
    found = attempt(choose, apply(series, "log") if not series.regressors and wants_log(series) else series)
    if isinstance(found, Unanswerable) and found.code == "collinear_regressors":
        raise found
    return None if isinstance(found, Unanswerable) else found


def ensemble(series: Series, horizon: int) -> Ensemble:
    """The regressors, if any, must be known for `horizon` steps."""
    task = _Task(series, in_forecast_units(series), horizon)
    # Growth can overflow far ahead. A model that does is left out, and a formula gives infinity.
    with np.errstate(over="ignore", invalid="ignore"):
        return task.by_formula() or (task.history.n >= FEWEST_FOR_MODELS and task.by_models()) or task.naively()
