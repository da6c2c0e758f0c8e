"""Weighing some models by their recent errors, and pooling their forecasts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from service.domain.modelling.forecasting.scales import Scale
from service.domain.numerics.kernels import Floats

REACH = 2.0  # standard deviations: a model's spread is measured here, since a root or logarithm bends it
# Equal weights are hard to beat on short series. So a model loses weight only where its mean error exceeds the best
# model's by more than this over the root of the number of errors, and then as a power of the excess.
TOLERANCE, ONE_STEP_TOLERANCE, SHARPNESS = 4.0, 3.0, 6.0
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
class Candidate:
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
        sizes = np.abs(errors).mean(axis=1) + 1e-300
        excused = sizes.min() * (1 + tolerance / math.sqrt(errors.shape[1]))
        earned = np.minimum(excused / sizes, 1.0) ** SHARPNESS
        merits[:] = earned.mean()
        merits[[record is not None for record in records]] = earned
    return merits


def weigh(candidates: Sequence[Candidate], truth: Floats) -> Floats:
    """Weights that add up to 1. A model must do well both one step ahead and in the trials."""
    weights = np.array([one.votes for one in candidates])
    weights *= _merits([one.residuals for one in candidates], ONE_STEP_TOLERANCE) + 1e-100
    weights *= _merits([one.trials.center - truth if one.trials else None for one in candidates], TOLERANCE) + 1e-100
    weights[weights < NEGLIGIBLE * weights.sum()] = 0.0
    return np.asarray(weights / weights.sum())


def pool(outlooks: Sequence[Outlook], weights: Floats) -> Outlook:
    """The weighted mean. Its variance is the models' own, plus that between them."""
    centers, below, above = np.array(outlooks).swapaxes(0, 1)
    center = weights @ centers
    between = weights @ (centers - center) ** 2
    return Outlook(center, np.sqrt(weights @ below**2 + between), np.sqrt(weights @ above**2 + between))


def trial_errors(candidates: Sequence[Candidate], weights: Floats, truth: Floats) -> Floats:
    """Those of the pooled trial forecasts, each in the standard errors of its side."""
    shares = weights[[one.trials is not None for one in candidates]]
    if not shares.any():
        return np.empty(0)
    tried = pool([one.trials for one in candidates if one.trials], shares / shares.sum())
    errors = truth - tried.center
    errors /= np.where(errors > 0, tried.above, tried.below) + 1e-150
    return np.asarray(errors[~np.isnan(errors)])
