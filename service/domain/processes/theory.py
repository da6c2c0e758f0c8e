"""What a model implies, in closed form."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from service.domain.analyses.acf import partial_autocorrelations
from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.domain.processes import arma, paths
from service.domain.processes.model import Initial, Model
from service.domain.results import Array, GappedArray, MaybeFloat, Note, rendered_as, result
from service.errors import Unanswerable

FREQUENCIES = np.linspace(0, 0.5, 257)


@result
class Root:
    """A root of a lag polynomial."""

    real: float
    """The real part."""
    imag: float
    """The imaginary part."""
    modulus: float
    """The distance from zero; stationarity and invertibility need more than 1."""


@result
class TheoryRow:
    """One lag. Without stationarity about a level or a line there is no ACF, and those fields are null."""

    lag: int
    """The lag, from 1."""
    autocovariance: MaybeFloat
    """The covariance of Y(t) and Y(t - lag)."""
    acf: MaybeFloat
    """The autocorrelation."""
    pacf: MaybeFloat
    """The partial autocorrelation."""
    impulse_response: MaybeFloat
    """The effect on Y(t + lag) of a unit innovation at t."""
    cumulative_response: MaybeFloat
    """The sum of the impulse responses from lag 0, where it is 1, to this lag."""


@result
class Theory:
    """The properties of a model. What does not exist is null."""

    name: str
    """What a textbook calls the model."""
    model: Model
    """The model that was described."""
    lags: int
    """The last lag."""
    stationary: bool
    """Whether mean and autocovariances are constant, from a stationary start."""
    strictly_stationary: bool
    """Whether the whole distribution is constant too."""
    invertible: bool
    """Whether the innovations can be recovered from past values."""
    ergodic: bool
    """Whether it is strictly stationary and one long path reveals its distribution."""
    mean: MaybeFloat
    """The mean of a stationary model."""
    intercept: MaybeFloat
    """The constant of the regression form, of the differences if the model is integrated."""
    variance: MaybeFloat
    """The variance about the mean or the trend."""
    sigma: float
    """The standard deviation of the innovations."""
    half_life: MaybeFloat
    """Steps in which the slowest AR component halves."""
    ar_roots: list[Root]
    """Roots of 1 - ar[1] z - …, nearest first; `d` adds that many at 1, which are not listed."""
    ma_roots: list[Root]
    """Roots of 1 + ma[1] z + …, nearest first."""
    rows: list[TheoryRow]
    """A row for each lag."""
    frequency: Array | None
    """Frequencies from 0 to 0.5 cycles a step."""
    spectral_density: GappedArray | None
    """The expected `power` of `/v1/spectrum` at each frequency; flat at the variance for white noise."""
    times: list[int] | None
    """The times that were asked for."""
    means: Array | None
    """The mean of Y at each of `times`."""
    covariance: Annotated[Floats, rendered_as(list[list[float]])] | None
    """The covariance of Y between each two of `times`."""
    notes: tuple[Note, ...]
    """What to keep in mind about the model."""


def _roots(polynomial: Floats) -> list[Root]:
    return [Root(z.real, z.imag + 0.0, abs(z)) for z in arma.roots(polynomial).tolist()]


def _start_effects(model: Model, start: Initial, times: Sequence[int]) -> Floats:
    """How Y(times) moves with each independent unit of noise in the start: its own, and innovations beside it."""
    order, q, n = len(start.values), len(model.ma), max(times)
    given = order if start.at == "first" else 0
    bare = Model(ar=model.ar, d=model.d, ma=model.ma)
    sources = [(i, start.sd) for i in range(order) if start.sd]
    sources += [(order + q + t, model.innovation_std_dev) for t in range(max(given - q, 0), min(given, n))]
    effects = np.zeros((len(times), len(sources)))
    for column, (position, size) in enumerate(sources):
        checkpoint()
        unit = np.zeros((1, order + q + n))
        unit[0, position] = size
        effects[:, column] = paths.from_start(bare, start.at, unit[:, :order], unit[:, order:])[0, np.array(times) - 1]
    return effects


def moments(model: Model, initial: Initial | None, times: Sequence[int]) -> tuple[Floats, Floats]:
    """The means and the covariance matrix of Y at `times`, from the start that `simulate` uses."""
    ar, ma = paths.coefficients(model)
    at, sigma, last = np.array(times), model.innovation_std_dev, max(times)
    if initial is None and not model.d and arma.is_stationary(ar):
        autocovariances = arma.autocovariances(ar, ma, last - min(times)) * sigma * sigma
        return paths.trend_line(model, at.astype(np.float64)), autocovariances[np.abs(at[:, None] - at)]
    start = paths.start_of(model, initial)
    means = paths.from_start(model, start.at, np.array([start.values]), np.zeros((1, len(ma) + last)))[0, at - 1]
    effects = _start_effects(model, start, times)
    covariance = effects @ effects.T
    # Y(t) takes psi(t - s) e(s) from each later innovation; the leading zero serves s > t.
    response = np.concatenate(([0.0], sigma * arma.impulse_response(ar, ma, model.d, last - 1)))
    block = max(2**20 // len(times), 1)
    for first in range(len(start.values) if start.at == "first" else 0, last, block):
        checkpoint()
        weights = response[np.maximum(at[:, None] - np.arange(first, min(first + block, last)), 0)]
        covariance += weights @ weights.T
    return means, covariance


def _pacf(ar: Floats, ma: Floats, acf: Floats) -> Floats:
    if ma.any():
        return partial_autocorrelations(acf)
    own = [step[-1] for step in arma.predictors(ar) or []]  # exactly zero past p
    return np.concatenate((own, np.zeros(len(acf))))[: len(acf)]


def theory(model: Model, lags: int = 20, initial: Initial | None = None, times: Sequence[int] = ()) -> Theory:
    """Moments, correlations, roots and responses of a model."""
    ar, ma = paths.coefficients(model)
    paths.start_of(model, initial)
    settles = not model.d and arma.is_stationary(ar)
    stationary = settles and not model.slope
    strictly = stationary and model.noise.type != "sinusoidal"
    sigma, ar_roots = model.innovation_std_dev, _roots(-ar)
    notes = []

    unit = arma.autocovariances(ar, ma, lags) if settles else np.full(lags + 1, np.nan)
    acf, autocovariances = unit[1:] / unit[0], unit * sigma * sigma
    response = arma.impulse_response(ar, ma, model.d, lags)
    columns = autocovariances[1:], acf, _pacf(ar, ma, acf) if settles else acf, response[1:], response.cumsum()[1:]
    intercept = model.intercept
    if intercept is None:
        intercept = (
            math.nan if model.slope and ar.any() else paths.stationary_level(model) * paths.mean_reversion(model)
        )
    decay = math.log(ar_roots[0].modulus) if settles and ar_roots else 0.0

    means, covariance = moments(model, initial, times) if times else (None, None)
    if means is not None and covariance is not None and not np.isfinite(np.append(means, covariance)).all():
        raise Unanswerable("path_overflows", "The moments pass the range of float64. Ask for earlier times.", "/times")
    if not settles:
        notes.append(Note("not_stationary", "The model has no fixed mean, variance or ACF; ask for `times` instead."))
    elif model.slope:
        notes.append(Note("trend_stationary", "The mean moves along a line; the variance and ACF are about that line."))
    if settles and initial:
        notes.append(Note("given_start", "Only `means` and `covariance` follow the start; the rest is the long run."))
    return Theory(
        name=model.name,
        model=model,
        lags=lags,
        stationary=stationary,
        strictly_stationary=strictly,
        invertible=arma.is_stationary(-ma),
        ergodic=strictly,
        mean=paths.stationary_level(model) if stationary else math.nan,
        intercept=intercept + 0.0,
        variance=float(autocovariances[0]),
        sigma=sigma,
        half_life=math.log(2) / decay if decay > 0 else math.nan,
        ar_roots=ar_roots,
        ma_roots=_roots(ma),
        rows=list(map(TheoryRow, range(1, lags + 1), *(column.tolist() for column in columns))),
        frequency=FREQUENCIES if settles else None,
        spectral_density=arma.spectral_density(ar, ma, FREQUENCIES) * sigma * sigma if settles else None,
        times=list(times) or None,
        means=means,
        covariance=covariance,
        notes=tuple(notes),
    )
