"""The orders of a seasonal ARIMA process, and the one place that knows how its parameters are laid out."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from service.domain.numerics.kernels import Floats
from service.domain.processes import arma
from service.domain.results import read_only

Order = tuple[int, int, int]
ORDER_COLUMNS = ("p", "d", "q", "seasonal_p", "seasonal_d", "seasonal_q")  # an order and a seasonal one, in a flat row
# What a kernel needs to know of a structure: p, q, P, Q and the period.
ArmaShape = tuple[int, int, int, int, int]
# The filter takes time in the square of the period, so a longer season is left to a cycle unless an order asks for it.
LONGEST_SEASONAL = 24


class Factors(NamedTuple):
    """The coefficients of the four polynomials, or the parts of a point that stand for them."""

    ar: Floats
    ma: Floats
    seasonal_ar: Floats
    seasonal_ma: Floats

    @classmethod
    def of(
        cls, *, ar: ArrayLike = (), ma: ArrayLike = (), seasonal_ar: ArrayLike = (), seasonal_ma: ArrayLike = ()
    ) -> "Factors":
        return cls(*(np.array(part, np.float64) for part in (ar, ma, seasonal_ar, seasonal_ma)))

    @property
    def joined(self) -> Floats:
        return np.concatenate(self, axis=-1)


class Structure(NamedTuple):
    """ARIMA(p,d,q)(P,D,Q)[period]. A vector of its parameters holds the four `Factors` in order."""

    p: int = 0
    d: int = 0
    q: int = 0
    P: int = 0
    D: int = 0
    Q: int = 0
    period: int = 1

    @property
    def order(self) -> Order:
        return self.p, self.d, self.q

    @property
    def seasonal_order(self) -> Order | None:
        return (self.P, self.D, self.Q) if self.is_seasonal else None

    @property
    def shape(self) -> ArmaShape:
        return self.p, self.q, self.P, self.Q, self.period

    @property
    def is_seasonal(self) -> bool:
        return bool(self.P or self.D or self.Q)

    @property
    def size(self) -> int:
        """How many AR and MA parameters there are."""
        return self.p + self.q + self.P + self.Q

    @property
    def name(self) -> str:
        plain = f"ARIMA({self.p},{self.d},{self.q})"
        return f"{plain}({self.P},{self.D},{self.Q})[{self.period}]" if self.is_seasonal else plain

    @property
    def parameter_names(self) -> list[str]:
        counts = {"ar": self.p, "ma": self.q, "sar": self.P, "sma": self.Q}
        return [f"{kind}{lag}" for kind, count in counts.items() for lag in range(1, count + 1)]

    @property
    def is_autoregressive(self) -> list[bool]:
        """For each parameter, whether it belongs to an AR polynomial."""
        return [True] * self.p + [False] * self.q + [True] * self.P + [False] * self.Q

    @property
    def lags(self) -> tuple[int, ...]:
        """The lag of each difference."""
        return (1,) * self.d + (self.period,) * self.D

    @property
    def start_up(self) -> int:
        """How many first values the differences use up."""
        return self.d + self.D * self.period

    def state_size(self, start_up: int) -> int:
        """Of the filter, which takes time in its square. Where there are gaps, the state holds the differences too."""
        return max(self.p + self.P * self.period + start_up, self.q + self.Q * self.period, 1)

    @property
    def differences_only(self) -> "Structure":
        return Structure(d=self.d, D=self.D, period=self.period)

    def split(self, vector: Floats) -> Factors:
        """Views of the parts of a vector, along its last axis."""
        ma, seasonal_ar, seasonal_ma = self.p, self.p + self.q, self.p + self.q + self.P
        return Factors(
            vector[..., :ma],
            vector[..., ma:seasonal_ar],
            vector[..., seasonal_ar:seasonal_ma],
            vector[..., seasonal_ma : self.size],
        )

    def contains(self, other: "Structure") -> bool:
        """Whether `other` is this with some last coefficients at zero."""
        return other.p <= self.p and other.q <= self.q and other.P <= self.P and other.Q <= self.Q

    def resized(self, vector: Floats, source: "Structure") -> Floats:
        """A vector of `source` laid out for this structure: each part cut short, or padded with zeros."""
        resized, (targets, sources) = np.zeros(self.size), _shared_places(self, source)
        resized[targets] = vector[sources]
        return resized

    def multiplied(self, factors: Factors) -> tuple[Floats, Floats]:
        """The AR and the MA coefficients of the product of the plain and the seasonal polynomials."""
        return (
            arma.multiplied_ar(factors.ar, factors.seasonal_ar, self.period),
            arma.multiplied_ma(factors.ma, factors.seasonal_ma, self.period),
        )


@lru_cache(maxsize=1024)
def _shared_places(first: Structure, second: Structure) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where the parameters that both have are in a vector of each."""
    names, others = first.parameter_names, second.parameter_names
    return np.flatnonzero(np.isin(names, others)), np.flatnonzero(np.isin(others, names))


@lru_cache(maxsize=256)
def differencing(lags: tuple[int, ...]) -> Floats:
    """c[1..] of 1 - c[1] z - …, the product of 1 - z^lag over `lags`."""
    coefficients = np.empty(0)
    for lag in lags:
        coefficients = arma.multiplied_ar(coefficients, [1.0], lag)
    return read_only(coefficients)


def differenced(values: Floats, lags: tuple[int, ...]) -> Floats:
    """Along the last axis."""
    for lag in lags:
        values = values[..., lag:] - values[..., :-lag]
    return values
