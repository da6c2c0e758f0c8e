"""A series with its gaps in place, and the gate that every analysis passes it through."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.advice import Advice
from service.domain.numerics.kernels import FLOAT, INT, OUT_VECTOR, VECTOR, Floats, kernel
from service.domain.results import Data, Note
from service.domain.series.inverses import Origin
from service.domain.series.timeline import Timeline
from service.errors import Unanswerable

# Spreadsheets and R save 15 significant digits, so a value is known to this fraction of its size.
PRECISION = 5e-15


@kernel(VECTOR)
def extent(values: Floats) -> tuple[int, float, float]:
    """How many values are not gaps, and the least and greatest of them."""
    count, low, high = 0, math.inf, -math.inf
    for t in range(len(values)):
        value = values[t]
        count += value == value
        low = value if value < low else low
        high = value if value > high else high
    return count, low, high


@kernel(VECTOR, FLOAT, FLOAT, OUT_VECTOR)
def _shift(values: Floats, unit: float, center: float, out: Floats) -> None:
    for t in range(len(values)):
        out[t] = values[t] * unit - center


@kernel(VECTOR, reorder=True)
def _sums(values: Floats) -> tuple[float, float]:
    total = squares = 0.0
    for t in range(len(values)):
        value = values[t] if values[t] == values[t] else 0.0
        total += value
        squares += value * value
    return total, squares


@kernel(FLOAT)
def exact_unit(largest: float) -> float:
    """The power of two that brings a number near 1. Multiplying by it rounds nothing."""
    return math.ldexp(1.0, -min(max(math.frexp(largest)[1], -1000), 1000))


@kernel(VECTOR, INT, FLOAT, OUT_VECTOR)
def _standardize(values: Floats, count: int, largest: float, z: Floats) -> tuple[float, float]:
    # The mean is taken twice, because the first leaves the rounding of a large level.
    unit = exact_unit(largest)
    _shift(values, unit, 0.0, z)
    center = _sums(z)[0] / count
    _shift(values, unit, center, z)
    total, squares = _sums(z)
    rest = total / count
    spread = math.sqrt(max(squares / count - rest * rest, 0.0))
    inverse = 1 / spread if spread > 0 else 0.0
    for t in range(len(z)):
        z[t] = (z[t] - rest) * inverse if z[t] == z[t] else 0.0
    return (center + rest) / unit, spread / unit


class Standardized(NamedTuple):
    """A series as `mean + scale * z`. `z` has mean 0 and variance 1 over the `n` values, and is 0 at gaps."""

    z: Floats
    mean: float
    scale: float
    n: int
    observed: NDArray[np.bool_] | None  # None where there are no gaps


@dataclass(frozen=True)
class Series:
    """Finite float64 values, oldest first and contiguous, with NaN at gaps. Times and regressors align with them."""

    values: Floats
    time: Timeline | None = None
    regressors: Mapping[str, Floats] = field(default_factory=dict)
    column: str | None = None
    time_column: str | None = None
    unit: str | None = None
    notes: tuple[Note, ...] = ()
    transform: tuple[str, ...] = ()
    dropped: int = 0
    # The absolute rounding error inherited from larger numbers that a transform or a regression cancelled.
    rounding: float = 0.0
    # The seasons that the request named, in steps; empty for none, and None if it left them to be found.
    given_periods: tuple[float, ...] | None = None
    origin: Origin = field(default_factory=Origin)  # how the transforms made the series from the one that was sent
    labels: Mapping[str, str] | None = None  # those of a Prometheus series
    stale: bool | None = None  # whether a Prometheus series stopped before the end of its range
    extent: tuple[int, float, float] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "extent", extent(self.values))

    @property
    def n(self) -> int:
        """How many values are not gaps."""
        return self.extent[0]

    @property
    def gaps(self) -> int:
        return len(self.values) - self.extent[0]

    @property
    def trailing_gaps(self) -> int:
        """How many gaps follow the last value."""
        return int(np.isnan(self.values[::-1]).argmin())

    @property
    def largest(self) -> float:
        """The greatest absolute value."""
        return max(-self.extent[1], self.extent[2], 0.0)

    @property
    def resolution(self) -> float:
        """Differences smaller than this are rounding."""
        return self.rounding + PRECISION * self.largest

    @property
    def is_constant(self) -> bool:
        return self.extent[2] / 2 - self.extent[1] / 2 <= self.resolution

    @property
    def periods(self) -> tuple[float, ...]:
        """The seasons to expect, in steps, shortest first: those given, or else those of the schedule."""
        if self.given_periods is not None:
            return self.given_periods
        return self.time.schedule.periods if self.time and self.time.schedule else ()

    @property
    def data(self) -> Data:
        """What a reply says of this series."""
        time = self.time
        return Data(
            n=self.n,
            n_missing=self.gaps + self.dropped,
            column=self.column,
            time_column=self.time_column,
            unit=self.unit,
            start=time.label(0) if time else None,
            end=time.label(-1) if time else None,
            step=time.step.label if time and time.step else None,
            transform=self.transform,
            labels=None if self.labels is None else MappingProxyType(self.labels),
            stale=self.stale,
        )

    def noting(self, code: str, message: str, advice: Advice | None = None) -> "Series":
        return replace(self, notes=(*self.notes, Note(code, message, advice)))

    def take(self, positions: slice | NDArray[Any]) -> "Series":
        """Some positions, with their times and regressors."""
        return replace(
            self,
            values=np.ascontiguousarray(self.values[positions]),
            time=self.time and self.time[positions],
            regressors={name: np.ascontiguousarray(column[positions]) for name, column in self.regressors.items()},
        )

    def trimmed(self) -> "Series":
        """Without the missing values at either end."""
        if not self.n:
            raise Unanswerable("no_values", "The series has no values. Send numbers, not only gaps.")
        if not self.gaps:
            return self
        observed = ~np.isnan(self.values)
        first, last = int(observed.argmax()), len(observed) - int(observed[::-1].argmax())
        return self if last - first == len(observed) else self.take(slice(first, last))

    def require(self, minimum: int, purpose: str) -> None:
        """Refuse a series that is too short for `purpose`."""
        if self.n < minimum:
            raise Unanswerable(
                "too_short", f"{purpose} needs at least {minimum} values, and the series has {self.n}. Send more."
            )

    def centered(self) -> Standardized:
        """The series without its level and units; `z` is all zero or only rounding if it is constant."""
        z = np.empty(len(self.values))
        mean, scale = _standardize(self.values, self.n, self.largest, z)
        return Standardized(z, mean, scale, self.n, ~np.isnan(self.values) if self.gaps else None)

    def standardized(self, minimum: int, purpose: str) -> Standardized:
        """The gate: refuse a short or constant series, and remove level and units so that no result depends on them."""
        self.require(minimum, purpose)
        if self.is_constant:
            after = f" after {', '.join(self.transform)}" if self.transform else ""
            raise Unanswerable(
                "constant_series",
                f"The series is constant{after}, up to rounding, so it has no variation to analyse. "
                "Check the column and the transforms.",
            )
        if not 1e-302 < self.largest < 1e302:
            raise Unanswerable("out_of_range", "The values are too near an end of float64's range. Rescale the series.")
        return self.centered()
