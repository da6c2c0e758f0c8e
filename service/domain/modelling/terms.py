"""The terms of a model: what is added to its ARIMA process. Each is some named columns, at past and future times.

Positions count from 0 at the first value of the series, so the model object's time t is a position plus 1.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from service.domain.gate import Trend
from service.domain.numerics.kernels import Floats
from service.domain.processes import shapes
from service.domain.processes.structure import Structure
from service.domain.series.inverses import interpolated
from service.domain.series.series import Series


class Term(ABC):
    # Whether its column can be far from 0 or 1 in size, and so is centred and scaled for the estimation.
    RESCALED: ClassVar[bool] = False

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """One for each column."""

    @abstractmethod
    def columns(self, series: Series, positions: Floats) -> Floats:
        """A row for each name, or one vector, at consecutive positions."""


@dataclass(frozen=True)
class Level(Term):
    names = ("mean",)

    def columns(self, series: Series, positions: Floats) -> Floats:
        return np.ones(len(positions))


@dataclass(frozen=True)
class Slope(Term):
    RESCALED = True
    names = ("slope",)

    def columns(self, series: Series, positions: Floats) -> Floats:
        return positions + 1


@dataclass(frozen=True)
class Drift(Level):
    """The level of the differences: the only term whose column is not differenced."""

    names = ("drift",)


@dataclass(frozen=True)
class Regressor(Term):
    """One of the series' regressors."""

    RESCALED = True
    name: str

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    def columns(self, series: Series, positions: Floats) -> Floats:
        # The response is a gap wherever this is, and there the filter cancels any placeholder.
        future = series.origin.future_regressors.get(self.name, ())
        known = interpolated(np.concatenate((series.regressors[self.name], future)))
        return known.take(positions.astype(np.intp), mode="clip")


@dataclass(frozen=True)
class Cycle(Term):
    """A fixed pattern, as a cosine and a sine for each of some harmonics of its period."""

    period: float
    harmonics: tuple[int, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{wave}{harmonic}_{self.period:.6g}" for harmonic in self.harmonics for wave in ("cos", "sin"))

    def columns(self, series: Series, positions: Floats) -> Floats:
        # Turning a short wave by each block's phase takes a tenth of the time of a cosine at every position.
        width, harmonics = math.isqrt(len(positions)) + 1, np.array(self.harmonics)[:, None]
        within, starts = (
            shapes.wave(times, self.period, harmonics) for times in (np.arange(float(width)), positions[::width] + 1)
        )
        columns = np.empty((2 * len(harmonics), len(positions)))
        for row, (start, wave) in enumerate(zip(starts, within, strict=True)):
            turned = np.outer(start, wave).reshape(-1)[: len(positions)]
            columns[2 * row], columns[2 * row + 1] = turned.real, turned.imag
        return columns


@dataclass(frozen=True)
class Intervention(Term):
    """The mark of an event."""

    position: int

    @property
    def names(self) -> tuple[str, ...]:
        return (f"{type(self).__name__.lower()}_{self.position + 1}",)


class Spike(Intervention):
    def columns(self, series: Series, positions: Floats) -> Floats:
        return shapes.spike(positions - self.position)


class Step(Intervention):
    def columns(self, series: Series, positions: Floats) -> Floats:
        return shapes.step(positions - self.position)


class Ramp(Intervention):
    """A change of slope, which first shows in the value after its position."""

    RESCALED = True

    def columns(self, series: Series, positions: Floats) -> Floats:
        return shapes.ramp(positions - self.position)


def trend_terms(structure: Structure, trend: Trend) -> tuple[Term, ...]:
    """Where there are differences, any trend but `none` is a drift."""
    if trend == "none":
        return ()
    if structure.lags:
        return (Drift(),)
    return (Level(),) if trend == "constant" else (Level(), Slope())


def regressor_terms(series: Series) -> tuple[Term, ...]:
    return tuple(map(Regressor, series.regressors))
