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
MEAN_LEVEL, MEAN_SHIFT = 0.001, 0.5  # in standard deviations
VARIANCE_LEVEL, VARIANCE_RATIO = 0.01, 1.8
ACF_LEVEL, ACF_SHIFT = 0.001, 0.3
BEYOND_DOUBT = 1e6  # standard deviations between means, where their test would overflow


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
        raise Unanswerable(
            "too_many_segments", f"{series.n} values make at most {most} segments of {SHORTEST}.", "/segments"
        )
    cuts = [number * series.n // count for number in range(count + 1)]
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


def _segment(series: Series, number: int, piece: Piece) -> Segment:
    time, part = series.time, piece.standard
    acf_1, acf_2, acf_3 = piece.acf.tolist()
    return Segment(
        segment=number,
        start=time.label(piece.first) if time else piece.first + 1,
        end=time.label(piece.stop - 1) if time else piece.stop,
        n=part.n,
        mean=part.mean,
        variance=part.scale * part.scale * part.n / (part.n - 1),
        acf_1=acf_1,
        acf_2=acf_2,
        acf_3=acf_3,
    )


def describe(series: Series, pieces: list[Piece]) -> tuple[Segment, ...]:
    return tuple(_segment(series, number, piece) for number, piece in enumerate(pieces, 1))


def _differ(estimates: Floats, variances: Floats, level: float) -> bool:
    """Cochran's test that independent estimates have one mean. None is trusted more than the typical one."""
    weights = 1 / np.maximum(variances, max(variances.mean(), 1e-30))
    spread = weights @ (estimates - weights @ estimates / weights.sum()) ** 2
    return chi_squared_p(float(spread), len(estimates) - 1).value < level


def _variance_of_mean(scores: Floats, n: int) -> float:
    """The larger of the Newey-West estimate and an AR(1) estimate, which is the safer under strong persistence."""
    total = float(scores @ scores)
    rho = min(float(scores[1:] @ scores[:-1]) / total * len(scores) / n + 2 / n, 1 - 2 / n) if total else 0.0
    return max(bartlett_sum(scores, newey_west_lags(n)), total * (1 + rho) / (1 - rho)) / n**2


def _mean_shift(parts: list[Standardized], unit: float, variances: Floats) -> Note | None:
    means = np.array([part.mean / unit - parts[0].mean / unit for part in parts])
    distance = (max(means) - min(means)) / math.sqrt(sum(variances) / len(parts))
    if distance <= MEAN_SHIFT:
        return None
    errors = variances * [_variance_of_mean(part.z, part.n) for part in parts]
    if distance <= BEYOND_DOUBT and not _differ(means, errors, MEAN_LEVEL):
        return None
    high, low = means.argmax() + 1, means.argmin() + 1
    message = f"The mean shifts: segment {high} lies {distance:.3g} standard deviations above segment {low}."
    return Note("mean_shifts", message)


def _variance_of_log_variance(part: Standardized) -> float:
    if not part.scale:
        return 0.0
    excess = part.z**2 - 1
    if part.observed is not None:
        excess[~part.observed] = 0
    return _variance_of_mean(excess, part.n)


def _variance_shift(parts: list[Standardized], variances: Floats) -> Note | None:
    logs = np.log(np.maximum(variances, 1e-30))
    if max(logs) - min(logs) <= math.log(VARIANCE_RATIO):
        return None
    if not _differ(logs, np.array([_variance_of_log_variance(part) for part in parts]), VARIANCE_LEVEL):
        return None
    high, low = variances.argmax() + 1, variances.argmin() + 1
    if not variances.min():
        return Note("variance_shifts", f"The variance shifts: segment {low} is constant.")
    ratio = variances.max() / variances.min()
    return Note("variance_shifts", f"The variance shifts: segment {high} has {ratio:.3g} times that of segment {low}.")


def _autocorrelation_shift(pieces: list[Piece]) -> Note | None:
    first = np.array([piece.acf[0] for piece in pieces])
    errors = np.array([piece.acf_error for piece in pieces])
    if first.max() - first.min() > ACF_SHIFT and _differ(first, errors**2, ACF_LEVEL):
        message = f"The lag-1 autocorrelation shifts between segments, from {first.min():.2f} to {first.max():.2f}."
        return Note("autocorrelation_shifts", message)
    return None


def shifts(pieces: list[Piece]) -> tuple[Note, ...]:
    """A note for each of mean, variance and autocorrelation that changes between the segments."""
    parts = [piece.standard for piece in pieces]
    widest = max(part.scale for part in parts)
    if min(part.n for part in parts) < SHORTEST_TO_COMPARE or not widest:
        return ()
    variances = np.array([(part.scale / widest) ** 2 for part in parts])
    found = _mean_shift(parts, widest, variances), _variance_shift(parts, variances), _autocorrelation_shift(pieces)
    return tuple(note for note in found if note)
