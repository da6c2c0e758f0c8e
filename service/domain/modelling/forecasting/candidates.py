"""Each model's forecast, and its trial forecasts from some earlier origins."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from service.domain.deadline import checkpoint
from service.domain.modelling.attempt import attempt
from service.domain.modelling.fitted import FittedModel
from service.domain.modelling.forecasting.combination import REACH, Member, Outlook
from service.domain.modelling.forecasting.members.past import Past
from service.domain.modelling.forecasting.members.recipes import MANY_VALUES, Recipe, project
from service.domain.modelling.terms import Intervention
from service.domain.numerics.kernels import Floats
from service.domain.series.inverses import Logarithm, Origin
from service.errors import Unanswerable

TRIALS = 6
# The chosen model has one vote at this many values, and more as their square: a short series misleads the choice.
ONE_VOTE_AT, FEWEST_VOTES, MOST_VOTES = 120, 0.4, 3.0
SHORTEST_TRIAL, LONGEST_TRIAL = 6, 48  # steps, unless a season is longer


class TrialPlan(NamedTuple):
    """Where the models are tried, and how far ahead. Neither depends on the horizon that was asked for."""

    origins: tuple[int, ...]
    steps: int

    @classmethod
    def within(cls, count: int, period: float) -> "TrialPlan":
        """In the later half of the values."""
        steps = max(round(period), min(max(count // 8, SHORTEST_TRIAL), LONGEST_TRIAL))
        steps = max(min(steps, count // 5), 2)
        stride = steps if count >= MANY_VALUES else steps // 2
        origins = (count - steps - trial * stride for trial in range(TRIALS))
        return cls(tuple(origin for origin in origins if 2 * origin >= count), steps)

    def truth(self, values: Floats) -> Floats:
        return np.ravel([values[origin : origin + self.steps] for origin in self.origins])


def _end_to_end(outlooks: Sequence[Outlook | Unanswerable]) -> Outlook | None:
    made = [one for one in outlooks if isinstance(one, Outlook) and one.is_finite]
    return Outlook(*np.hstack(made)) if made and len(made) == len(outlooks) else None


def simple_candidates(recipes: Sequence[Recipe], past: Past, horizon: int, trials: TrialPlan) -> list[Member]:
    """Those of the recipes that can be fitted. A trial keeps the ARMA parameters and estimates the rest afresh."""
    count, found = len(past.values), []
    whole, earlier = past.until(count, horizon), {origin: past.until(origin, trials.steps) for origin in trials.origins}

    def trial(recipe: Recipe, origin: int, point: Floats) -> Outlook:
        checkpoint()
        made = project(recipe, earlier[origin], point)
        return past.outlook(origin, made.mean, made.std_dev)

    for recipe in recipes:
        if isinstance(made := attempt(project, recipe, whole), Unanswerable):
            continue
        point = made.model.estimate.point
        found.append(
            Member(
                name=recipe.name,
                scale=past.scale,
                outlook=past.outlook(count, made.mean, made.std_dev),
                trials=_end_to_end([attempt(trial, recipe, origin, point) for origin in trials.origins]),
                residuals=past.errors(made.model.residuals),
                votes=recipe.votes,
            )
        )
    return found


def _outlook(fitted: FittedModel, horizon: int, unit: float) -> Outlook:
    checkpoint()
    ahead = fitted.forecast(horizon, uncertain_terms=True)
    lower, upper = ahead.limits(2 * special.ndtr(-REACH))
    return Outlook.between(ahead.restored(ahead.mean) * unit, lower * unit, upper * unit)


def _votes(fitted: FittedModel) -> float:
    """Terms for events were found with hindsight, which flatters the trials."""
    if any(isinstance(term, Intervention) for term in fitted.specification.others):
        return FEWEST_VOTES
    return min(max((fitted.series.n / ONE_VOTE_AT) ** 2, FEWEST_VOTES), MOST_VOTES)


def chosen_candidate(fitted: FittedModel, values: Floats, unit: float, horizon: int, trials: TrialPlan) -> Member:
    """`values` are in the forecast's units times `unit`. After transforms other than a logarithm, it has no record."""
    series, inverses = fitted.series, fitted.series.origin.inverses
    candidate = Member(
        name=fitted.model.name,
        scale="logarithms" if Logarithm in map(type, inverses) else "values",
        outlook=_outlook(fitted, horizon, unit),
        trials=None,
        residuals=None,
        votes=_votes(fitted),
        is_chosen=True,
    )
    if [type(inverse) for inverse in inverses] not in ([], [Logarithm]) or len(series.values) != len(values):
        return candidate

    def trial(origin: int) -> Outlook:
        future = {name: column[origin:] for name, column in series.regressors.items()}
        before = replace(series.take(slice(origin)), origin=Origin(inverses=inverses, future_regressors=future))
        return _outlook(fitted.applied_to(before), trials.steps, unit)

    residuals = -values * np.expm1(-fitted.residuals) if inverses else fitted.residuals * unit
    tried = _end_to_end([attempt(trial, origin) for origin in trials.origins])
    return replace(candidate, trials=tried, residuals=residuals)
