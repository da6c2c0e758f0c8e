"""Weighing some models by their recent errors, and pooling their forecasts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from service.domain.modelling.forecasting.members.scales import Scale
from service.domain.numerics.kernels import Floats

REACH = 2.0  # standard deviations: a model's spread is measured here, since a root or logarithm bends it
# Equal weights are hard to beat on short series. So a model loses weight only where its mean loss exceeds the best
# model's by more than a tolerance over the root of the number of errors, and then as a power of the excess.
TOLERANCE, ONE_STEP_TOLERANCE = 12.0, 4.0
LEAST_POWER, GREATEST_POWER = 6.0, 14.0  # it is a third of the root of the number of errors, between these
TELLING = 130  # values from which a record is believed: the tolerances shrink fast, and the limits are judged too
STRETCHES = 6  # a loss is the geometric mean over this many, so that one incident does not decide it
SIDE_QUANTILE, SIDE_TAIL = 1.28, 0.1  # the limits whose quantile loss is counted
NEGLIGIBLE = 0.01  # a smaller weight becomes 0


class Outlook(NamedTuple):
    """At each step ahead: the forecast, and its standard error on each side."""

    center: Floats
    below: Floats
    above: Floats

    @classmethod
    def between(cls, center: Floats, lower: Floats, upper: Floats) -> "Outlook":
        """From limits that lie `REACH` standard deviations out."""
        return cls(center, (center - lower) / REACH, (upper - center) / REACH)

    @property
    def is_finite(self) -> bool:
        return bool(np.abs(self).max() < 1e150)  # so that it can be squared


@dataclass(frozen=True, kw_only=True)
class Member:
    """A model's forecast, with its record."""

    name: str
    scale: Scale
    outlook: Outlook
    trials: Outlook | None  # from some earlier origins, end to end; None if it could not be fitted there
    residuals: Floats | None  # the latest one-step errors
    votes: float
    is_chosen: bool = False


def _merits(records: Sequence[Floats | None], tolerance: float) -> Floats:
    """From 0 to 1 for each model, by the latest errors that all have. One without a record gets the mean merit."""
    merits, known = np.ones(len(records)), [record for record in records if record is not None]
    shared = min(map(len, known), default=0)
    errors = np.array([record[len(record) - shared :] for record in known]).reshape(len(known), shared)
    errors = errors[:, ~np.isnan(errors).any(axis=0)]
    if errors.size:
        stretches = np.array_split(np.abs(errors), min(STRETCHES, errors.shape[1]), axis=1)
        means = np.array([stretch.mean(axis=1) for stretch in stretches])
        sizes = np.exp(np.log(means + 0.01 * means.mean(axis=0) + 1e-100).mean(axis=0))
        excused = sizes.min() * (1 + tolerance / math.sqrt(errors.shape[1]))
        power = min(max(math.sqrt(errors.shape[1]) / 3, LEAST_POWER), GREATEST_POWER)
        earned = np.minimum(excused / sizes, 1.0) ** power
        merits[:] = earned.mean()
        merits[[record is not None for record in records]] = earned
    return merits + 1e-100


def _quantile_losses(trials: Outlook, truth: Floats) -> Floats:
    """Twice those of the forecast and of two limits, added."""
    errors, below, above = truth - trials.center, SIDE_QUANTILE * trials.below, SIDE_QUANTILE * trials.above
    outside = np.maximum(errors - above, 0) + np.maximum(-errors - below, 0)
    return np.asarray(np.abs(errors) + 2 * (SIDE_TAIL * (below + above) + outside))


class Weights(NamedTuple):
    """Each model's share of the forecast, and of its standard errors. A good forecast can have poor limits."""

    center: Floats
    spread: Floats


def _shares(weights: Floats) -> Floats:
    weights = np.where(weights < NEGLIGIBLE * weights.sum(), 0.0, weights)
    return np.asarray(weights / weights.sum())


def weigh(candidates: Sequence[Member], truth: Floats, count: int) -> Weights:
    """A model must do well both one step ahead and in the trials."""
    doubt = min(TELLING / count, 1.0) ** 4
    votes = [one.votes for one in candidates] * _merits(
        [one.residuals for one in candidates], ONE_STEP_TOLERANCE * doubt
    )
    errors = [truth - one.trials.center if one.trials else None for one in candidates]
    center = _shares(votes * _merits(errors, TOLERANCE * doubt))
    if count <= TELLING:
        return Weights(center, center)
    losses = [_quantile_losses(one.trials, truth) if one.trials else None for one in candidates]
    return Weights(center, _shares(votes * _merits(losses, TOLERANCE * doubt)))


def pool(outlooks: Sequence[Outlook], weights: Weights) -> Outlook:
    """The weighted mean. Its standard error is the mean of the models' own, with the spread between them added."""
    centers, below, above = np.array(outlooks).swapaxes(0, 1)
    center = weights.center @ centers
    between = np.sqrt(weights.center @ (centers - center) ** 2)
    return Outlook(center, np.hypot(weights.spread @ below, between), np.hypot(weights.spread @ above, between))


def trial_errors(candidates: Sequence[Member], weights: Weights, truth: Floats) -> Floats:
    """Those of the pooled trial forecasts, each in the standard errors of its side."""
    center, spread = (shares[[one.trials is not None for one in candidates]] for shares in weights)
    if not center.any() or not spread.any():
        return np.empty(0)
    tried = pool([one.trials for one in candidates if one.trials], Weights(_shares(center), _shares(spread)))
    errors = truth - tried.center
    errors /= np.where(errors > 0, tried.above, tried.below) + 1e-150
    return np.asarray(errors[~np.isnan(errors)])
