"""What a model implies, in closed form."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from service.advice import Advice
from service.domain.gate import Count, gate
from service.domain.numerics import levinson
from service.domain.numerics.kernels import Floats
from service.domain.processes import arma, moments, paths
from service.domain.processes.model import Initial, Model
from service.domain.processes.process import Process, intercept
from service.domain.results import Array, Columns, GappedArray, MaybeFloat, Note, read_only, rendered_as, result, table
from service.errors import Unanswerable

FREQUENCY_COUNT = 257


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
    """The properties of a model. What does not exist is null. With `log`, all but `means` and `covariance` describe
    the logarithm."""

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
    ar_roots: tuple[Root, ...]
    """Roots of 1 - ar[1] z - …, times the seasonal polynomial, nearest first. Those of differences are not listed."""
    ma_roots: tuple[Root, ...]
    """Roots of 1 + ma[1] z + …, times the seasonal polynomial, nearest first."""
    rows: tuple[TheoryRow, ...]
    """A row for each lag."""
    frequency: Array | None
    """Frequencies from 0 to 0.5 cycles a step."""
    spectral_density: GappedArray | None
    """The expected `power` of `/v1/spectrum` at each frequency; flat at the variance for white noise."""
    times: tuple[int, ...] | None
    """The times that were asked for."""
    means: Array | None
    """The mean of Y at each of `times`."""
    covariance: Annotated[Floats, rendered_as(list[list[float]])] | None
    """The covariance of Y between each two of `times`."""
    notes: tuple[Note, ...]
    """What to keep in mind about the model."""

    @table("lags")
    def lags_table(self) -> tuple[TheoryRow, ...]:
        return self.rows

    @table("spectrum")
    def spectrum_table(self) -> Columns:
        """Empty for a model that has no spectrum."""
        if self.frequency is None:
            return {"frequency": (), "spectral_density": ()}
        return {"frequency": self.frequency, "spectral_density": self.spectral_density}

    @table("moments")
    def moments_table(self) -> Columns:
        """A row for each of `times`."""
        if self.means is None or self.covariance is None:
            return {"t": (), "mean": (), "variance": ()}
        return {"t": self.times, "mean": self.means, "variance": self.covariance.diagonal().copy()}


def _roots(plain: ArrayLike, seasonal: ArrayLike, period: int) -> tuple[Root, ...]:
    found = arma.roots(plain, seasonal, period).tolist()
    return tuple(Root(real=z.real, imag=z.imag + 0.0, modulus=abs(z)) for z in found)


def _pacf(process: Process, acf: Floats) -> Floats:
    if process.ma.any():
        return levinson.partial_autocorrelations(acf)
    own = levinson.predictors(process.ar).diagonal()  # exactly zero past p
    return np.concatenate((own, np.zeros(len(acf))))[: len(acf)]


def _rows(process: Process, unit_autocovariances: Floats) -> tuple[TheoryRow, ...]:
    lags, sigma = len(unit_autocovariances) - 1, process.model.innovation_std_dev
    autocovariances = unit_autocovariances[1:] * sigma * sigma
    acf = unit_autocovariances[1:] / unit_autocovariances[0]
    pacf = _pacf(process, acf) if process.settles else acf
    response = process.impulse_response(lags)
    columns = (autocovariances, acf, pacf, response[1:], response.cumsum()[1:])
    return tuple(map(TheoryRow, range(1, lags + 1), *(column.tolist() for column in columns)))


def _has_moments(model: Model) -> bool:
    """The exponential of a heavy-tailed value has no mean, and only that of a normal one has a closed form."""
    return not model.log or model.noise.type == "gaussian"


def _moments(process: Process, start: paths.Start, times: Sequence[int]) -> tuple[Floats, Floats]:
    means, covariance = moments.means(process, start, times), moments.covariance(process, start, times)
    if process.model.log:
        means, covariance = moments.exponentiated(means, covariance)
    if not (np.isfinite(means).all() and np.isfinite(covariance).all()):
        raise Unanswerable("path_overflows", "The moments pass the range of float64 at these times.", "/times")
    return read_only(means), read_only(covariance)


def _notes(process: Process, initial: Initial | None, times: Sequence[int]) -> Iterator[Note]:
    model = process.model
    if not process.settles:
        advice = None if times or not _has_moments(model) else Advice("See its moments", {"times": (1, 10, 100)})
        yield Note("not_stationary", "The model has no fixed mean, variance or ACF.", advice)
    elif model.slope or model.has_terms:
        yield Note("trend_stationary", "The mean moves with time; the variance and ACF are about that moving mean.")
    if process.settles and initial:
        yield Note("given_start", "Only the means and covariances at given times follow the start.")
    if model.log:
        message = "The means and covariances at given times are of Y itself. All else describes its logarithm."
        yield Note("log_scale", message)
    if times and not _has_moments(model):
        yield Note("no_moments", "A model of the logarithm has moments in closed form only with Gaussian noise.")


@gate
def theory(model: Model, lags: Count = 20, initial: Initial | None = None, times: Sequence[Count] = ()) -> Theory:
    """Moments, correlations, roots and responses of a model."""
    process, season, sigma = Process.of(model), model.season, model.innovation_std_dev
    start = paths.start_of(process, initial)
    stationary = process.settles and not model.slope and not model.has_terms
    strictly = stationary and model.noise.type != "sinusoidal"
    ar_roots = _roots(np.negative(model.ar), np.negative(season.ar), season.period)
    decay = math.log(ar_roots[0].modulus) if process.settles and ar_roots else 0.0

    unit_autocovariances = np.full(lags + 1, np.nan)
    frequency = density = None
    if process.settles:
        unit_autocovariances = arma.autocovariances(process.ar, process.ma, lags)
        frequency = read_only(np.linspace(0, 0.5, FREQUENCY_COUNT))
        density = read_only(arma.spectral_density(process.ar, process.ma, frequency) * sigma * sigma)
    means, covariance = _moments(process, start, times) if times and _has_moments(model) else (None, None)

    return Theory(
        name=model.name,
        model=model,
        lags=lags,
        stationary=stationary,
        strictly_stationary=strictly,
        invertible=arma.is_stationary(np.negative(model.ma)) and arma.is_stationary(np.negative(season.ma)),
        ergodic=strictly,
        mean=process.level if stationary else math.nan,
        intercept=intercept(model) + 0.0,
        variance=float(unit_autocovariances[0] * sigma * sigma),
        sigma=sigma,
        half_life=math.log(2) / decay if decay > 0 else math.nan,
        ar_roots=ar_roots,
        ma_roots=_roots(model.ma, season.ma, season.period),
        rows=_rows(process, unit_autocovariances),
        frequency=frequency,
        spectral_density=density,
        times=tuple(times) or None,
        means=means,
        covariance=covariance,
        notes=tuple(_notes(process, initial, times)),
    )
