"""A series chunk by chunk: do its mean, variance and autocorrelation stay put?"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from service.domain.analyses.acf import correlogram
from service.domain.analyses.significance import chi_squared_p
from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.domain.numerics.long_run import bartlett_sum, newey_west_lags
from service.domain.results import MaybeFloat, Note, result
from service.domain.series.series import Series, Standardized
from service.errors import Unanswerable

SHORTEST = 4
SHORTEST_TO_COMPARE = 15
# A shift is noted when it is both beyond chance and large enough to matter.
LEVEL = 0.01
MEAN_SHIFT, VARIANCE_RATIO, ACF_SHIFT = 0.5, 1.8, 0.3


@result
class Segment:
    """One stretch of the series. Stretches hold equal numbers of values."""

    segment: int
    """Its number, from 1."""
    start: str | float
    """Its first time, or position from 1."""
    end: str | float
    """Its last time, or position."""
    n: int
    """Values in it."""
    mean: float
    """Their mean."""
    variance: MaybeFloat
    """Their variance, with divisor n - 1."""
    acf_1: MaybeFloat
    """The autocorrelation at lag 1 within it; null if it is constant."""
    acf_2: MaybeFloat
    """The same at lag 2."""
    acf_3: MaybeFloat
    """The same at lag 3."""


class Piece(NamedTuple):
    first: int
    stop: int
    standard: Standardized
    acf: Floats
    acf_error: float


def default_segments(n: int) -> int:
    return 4 if n >= 4 * SHORTEST_TO_COMPARE else 2


def split(series: Series, count: int) -> list[Piece]:
    if series.n < count * SHORTEST:
        most = series.n // SHORTEST
        raise Unanswerable("too_many_segments", f"{series.n} values make at most {most} segments of {SHORTEST}.")
    cuts = np.arange(count + 1) * series.n // count
    places = np.flatnonzero(~np.isnan(series.values)) if series.gaps else range(series.n)
    pieces = []
    for begin, end in pairwise(cuts):
        checkpoint()
        first, stop = int(places[begin]), int(places[end - 1]) + 1
        part = Series(series.values[first:stop], rounding=series.rounding)
        standard = part.centered()
        if part.is_constant:
            flat = standard._replace(z=np.zeros(stop - first), scale=0.0)
            pieces.append(Piece(first, stop, flat, np.full(3, np.nan), math.nan))
        else:
            sample = correlogram(standard, 3)
            pieces.append(Piece(first, stop, standard, sample.acf, sample.robust_error[0]))
    return pieces


def describe(series: Series, pieces: list[Piece]) -> list[Segment]:
    time = series.time
    return [
        Segment(
            number,
            time.label(first) if time else first + 1,
            time.label(stop - 1) if time else stop,
            part.n,
            part.mean,
            part.scale * part.scale * part.n / (part.n - 1),
            *acf.tolist(),
        )
        for number, (first, stop, part, acf, _) in enumerate(pieces, 1)
    ]


def _differ(estimates: Floats, variances: Floats, level: float = LEVEL) -> bool:
    """Cochran's test that independent estimates have one mean. None is trusted more than the typical one."""
    weights = 1 / np.maximum(variances, max(variances.mean(), 1e-30))
    spread = weights @ (estimates - weights @ estimates / weights.sum()) ** 2
    return chi_squared_p(float(spread), len(estimates) - 1).value < level


def _variance_of_mean(scores: Floats, n: int) -> float:
    """The larger of the Newey-West estimate and an AR(1) estimate, which is the safer under strong persistence."""
    total = float(scores @ scores)
    rho = min(float(scores[1:] @ scores[:-1]) / total * len(scores) / n + 2 / n, 1 - 2 / n) if total else 0.0
    return max(bartlett_sum(scores, newey_west_lags(n)), total * (1 + rho) / (1 - rho)) / n**2


def shifts(pieces: list[Piece]) -> tuple[Note, ...]:
    """A note for each of mean, variance and autocorrelation that changes between the segments."""
    parts = [piece.standard for piece in pieces]
    widest = max(part.scale for part in parts)
    if min(part.n for part in parts) < SHORTEST_TO_COMPARE or not widest:
        return ()
    notes = []
    means = np.array([part.mean / widest - parts[0].mean / widest for part in parts])
    variances = np.array([(part.scale / widest) ** 2 for part in parts])
    distance = np.ptp(means) / math.sqrt(variances.mean())
    errors = variances * [_variance_of_mean(part.z, part.n) for part in parts]
    if distance > MEAN_SHIFT and (distance > 1e6 or _differ(means, errors, LEVEL / 10)):
        message = (
            f"The mean shifts: segment {means.argmax() + 1} lies {distance:.3g} standard deviations above "
            f"segment {means.argmin() + 1}."
        )
        notes.append(Note("mean_shifts", message))

    logs = np.log(np.maximum(variances, 1e-30))
    squares = (part.z**2 - (part.scale > 0) * (1 if part.observed is None else part.observed) for part in parts)
    errors = np.array([_variance_of_mean(scores, part.n) for scores, part in zip(squares, parts, strict=True)])
    if np.ptp(logs) > math.log(VARIANCE_RATIO) and _differ(logs, errors):
        low, high = variances.argmin() + 1, variances.argmax() + 1
        change = f"segment {high} has {1 / variances.min():.3g} times that of segment {low}" if variances.min() else ""
        notes.append(Note("variance_shifts", f"The variance shifts: {change or f'segment {low} is constant'}."))

    first = np.array([piece.acf[0] for piece in pieces])
    if np.ptp(first) > ACF_SHIFT and _differ(first, np.array([piece.acf_error**2 for piece in pieces]), LEVEL / 10):
        message = f"The lag-1 autocorrelation shifts between segments, from {first.min():.2f} to {first.max():.2f}."
        notes.append(Note("autocorrelation_shifts", message))
    return tuple(notes)
