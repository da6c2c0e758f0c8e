"""A model of a process: the one object that `simulate` and `theory` take and `fit` returns."""

import math
from collections.abc import Sized
from operator import not_
from typing import Annotated, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from service.domain.processes.structure import Structure
from service.domain.schemas import tidy_schema

T = TypeVar("T")

Number = Annotated[float, Field(ge=-1e300, le=1e300)]
Time = Annotated[int, Field(ge=1, le=10**12)]
# A JSON array, held as a tuple so that a model cannot change. Its items are still checked strictly.
Items = Annotated[tuple[T, ...], Field(strict=False, fail_fast=True)]


class Strict(BaseModel):
    """Input that is checked to the letter: no unknown names, and no text or booleans for numbers."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_extra=tidy_schema,
    )


LEAST_PROBABILITY = 1e-100  # the positive value of binary noise is about 1/p, and its square must stay finite
NEEDED_PARAMETERS = {"student_t": ("df",), "garch": ("omega", "alpha", "beta")}
OPTIONAL_PARAMETERS = {"binary": ("p",), "garch": ("df",)}


class Noise(Strict):
    """The innovations e(t). Every kind has mean zero and no autocorrelation."""

    type: Literal["gaussian", "uniform", "student_t", "binary", "sinusoidal", "garch"] = "gaussian"
    """`uniform` is on [-1, 1]; `binary` is (1-p)/p with probability p, else -1; `sinusoidal` is sin(2 pi t U) with
    one uniform U a path; `garch` is GARCH(1,1)."""
    df: float | None = Field(default=None, gt=2)
    """Degrees of freedom of `student_t`. On `garch` they make the shocks Student's t, and not normal."""
    p: float | None = Field(default=None, gt=0, lt=1)
    """The probability of the positive value of `binary`; 0.5 if absent."""
    omega: Number | None = Field(default=None, gt=0)
    """The constant in the `garch` variance, omega + alpha e(t-1)^2 + beta h(t-1)."""
    alpha: float | None = Field(default=None, ge=0, lt=1)
    """The weight of the last squared innovation in the `garch` variance."""
    beta: float | None = Field(default=None, ge=0, lt=1)
    """The weight of the last variance in the `garch` variance."""

    @model_validator(mode="after")
    def _parameters_match_type(self) -> Self:
        needed = NEEDED_PARAMETERS.get(self.type, ())
        allowed = needed + OPTIONAL_PARAMETERS.get(self.type, ())
        for name in ("df", "p", "omega", "alpha", "beta"):
            given = getattr(self, name) is not None
            if given and name not in allowed:
                raise ValueError(f"{self.type} noise has no {name}; leave it out or change the type")
            if not given and name in needed:
                raise ValueError(f"{self.type} noise needs {', '.join(needed)}")
        if self.p is not None and self.p < LEAST_PROBABILITY:
            raise ValueError(f"p must be at least {LEAST_PROBABILITY:g}")
        if (self.alpha or 0) + (self.beta or 0) >= 1:
            raise ValueError("alpha + beta must be below 1, or the variance is infinite")
        return self

    @property
    def std_dev(self) -> float:
        """The standard deviation before any rescaling by `sigma`."""
        if self.omega is not None:
            return math.sqrt(self.omega) / math.sqrt(1 - ((self.alpha or 0) + (self.beta or 0)))
        if self.df is not None:
            return math.sqrt(self.df / (self.df - 2))
        if self.p is not None:
            return math.sqrt((1 - self.p) / self.p)
        return math.sqrt({"uniform": 1 / 3, "sinusoidal": 1 / 2}.get(self.type, 1))


class Seasonal(Strict):
    """Polynomials in the lag `period`, which multiply the plain ones."""

    period: int = Field(ge=2, le=10**12)
    """Steps in a season, such as 12 for months in a year."""
    ar: Items[Number] = ()
    """Autoregressive coefficients, at 1, 2, … periods."""
    d: int = Field(default=0, ge=0, le=2)
    """How many times the difference Y(t) - Y(t - period) is taken."""
    ma: Items[Number] = ()
    """Moving-average coefficients, at 1, 2, … periods."""


class Cycle(Strict):
    """A fixed pattern: the sum over k = 1, 2, … of cos[k] cos(2 pi k t / period) + sin[k] sin(2 pi k t / period)."""

    period: float = Field(ge=2, le=10**12)
    """Steps after which the pattern repeats; it may be a fraction."""
    cos: Items[Number] = ()
    """The weight of each harmonic's cosine."""
    sin: Items[Number] = ()
    """The weight of each harmonic's sine."""


class Step(Strict):
    """A level shift."""

    t: Time
    """The first time at the new level."""
    size: Number
    """What is added from then on."""


class Ramp(Strict):
    """A trend break, which adds slope * max(0, time - t)."""

    t: Time
    """The last time on the old trend."""
    slope: Number
    """The change in the slope."""


class Spike(Strict):
    """One value moved, with no effect on those after it."""

    t: Time
    """The time."""
    size: Number
    """What is added at that time."""


NO_SEASON = Seasonal(period=2)


class Model(Strict):
    """X(t) = ar[1] X(t-1) + … + e(t) + ma[1] e(t-1) + …. Without differences, Y(t) = mean + slope t + X(t); otherwise
    the differenced Y is drift + X(t). Cycles, steps, ramps and spikes are added to that, and `log` exponentiates
    the sum."""

    ar: Items[Number] = ()
    """Autoregressive coefficients, from lag 1."""
    d: int = Field(default=0, ge=0, le=4)
    """How many times the process is integrated; 1 with nothing else is a random walk."""
    ma: Items[Number] = ()
    """Moving-average coefficients, from lag 1."""
    seasonal: Seasonal | None = None
    """The seasonal part of a seasonal ARIMA model."""
    mean: Number | None = None
    """The level, or the trend's value at t = 0. Only without differences."""
    intercept: Number | None = None
    """The constant of the regression form Y(t) = intercept + ar[1] Y(t-1) + …, in place of `mean` or `drift`."""
    slope: Number | None = None
    """The change in the mean for each step. Only without differences."""
    drift: Number | None = None
    """The mean of the series after all its differences, plain and seasonal. Only with at least one."""
    sigma: Number | None = Field(default=None, gt=0)
    """The standard deviation of e(t); the noise's own if absent."""
    noise: Noise = Noise()
    """The kind of innovations."""
    cycles: Items[Cycle] = Field(default=(), exclude_if=not_)
    """Fixed seasonal patterns."""
    steps: Items[Step] = Field(default=(), exclude_if=not_)
    """Level shifts."""
    ramps: Items[Ramp] = Field(default=(), exclude_if=not_)
    """Trend breaks."""
    spikes: Items[Spike] = Field(default=(), exclude_if=not_)
    """Single values that are moved."""
    log: bool = Field(default=False, exclude_if=not_)
    """Whether all of this describes the natural logarithm of Y."""
    start: Items[Number] = Field(default=(), exclude_if=not_)
    """Where an integrated model's paths begin, unless the request has `initial`: the first d + seasonal.d * period
    values, in the units of Y."""

    @model_validator(mode="after")
    def _one_meaning(self) -> Self:
        if self.intercept is not None and (self.mean is not None or self.drift is not None):
            raise ValueError("give intercept, or mean or drift, not both: each fixes the other")
        if self.integrated and (self.mean or self.slope):
            raise ValueError("an integrated model has no mean or slope; use drift for its trend, start for its level")
        if self.drift and not self.integrated:
            raise ValueError("drift needs d or seasonal.d of 1 or more; use slope for a trend without differences")
        if self.intercept is not None and self.slope and any(self.ar + self.season.ar):
            raise ValueError("intercept with slope and ar has two readings; use mean with slope")
        return self

    @model_validator(mode="after")
    def _start_fits(self) -> Self:
        needed = sum(self.differences)
        if self.start and len(self.start) != needed:
            raise ValueError(f"start needs d + seasonal.d * period = {needed} values, and has {len(self.start)}")
        if self.log and any(value <= 0 for value in self.start):
            raise ValueError("start is in the units of Y, so with log its values must be above 0")
        return self

    @property
    def season(self) -> Seasonal:
        """The seasonal part, which is empty in a plain model."""
        return self.seasonal or NO_SEASON

    @property
    def structure(self) -> Structure:
        season = self.season
        period = season.period if self.seasonal else 1
        return Structure(len(self.ar), self.d, len(self.ma), len(season.ar), season.d, len(season.ma), period)

    @property
    def differences(self) -> tuple[int, ...]:
        """The lag of each difference that is taken."""
        return self.structure.lags

    @property
    def integrated(self) -> bool:
        return bool(self.d or self.season.d)

    @property
    def ar_degree(self) -> int:
        """The longest AR lag, with the seasonal polynomial multiplied in."""
        return len(self.ar) + len(self.season.ar) * self.season.period

    @property
    def ma_degree(self) -> int:
        return len(self.ma) + len(self.season.ma) * self.season.period

    @property
    def has_terms(self) -> bool:
        """Whether a fixed function of time is added to the process."""
        return bool(self.cycles or self.steps or self.ramps or self.spikes)

    @property
    def innovation_std_dev(self) -> float:
        return self.sigma or self.noise.std_dev

    @property
    def name(self) -> str:
        """What a textbook calls it."""
        name = self._process_name()
        if self.slope:
            name = f"linear trend plus {name}"
        parts = ["drift"] if self.integrated and (self.drift or self.intercept) else []
        kinds = {"cycle": self.cycles, "level shift": self.steps, "trend break": self.ramps, "spike": self.spikes}
        parts += [_counted(kind, terms) for kind, terms in kinds.items() if terms]
        if len(parts) > 1:
            name += f" with {', '.join(parts[:-1])} and {parts[-1]}"
        elif parts:
            name += f" with {parts[0]}"
        return f"{name} on logs" if self.log else name

    def _process_name(self) -> str:
        structure = self.structure
        p, q = structure.p, structure.q
        if structure.is_seasonal or (self.d and structure.order != (0, 1, 0)):
            return structure.name
        if self.d:
            return "random walk"
        if p and q:
            return f"ARMA({p},{q})"
        if p or q:
            return f"AR({p})" if p else f"MA({q})"
        return "weak white noise" if self.noise.type == "garch" else "white noise"


def _counted(kind: str, terms: Sized) -> str:
    return f"a {kind}" if len(terms) == 1 else f"{len(terms)} {kind}s"


class Initial(Strict):
    """Where a path starts. Innovations before t = 1 are then zero."""

    at: Literal["first", "before"]
    """`first` gives the values from t = 1 on; `before` gives those up to t = 0."""
    values: Items[Number]
    """p + d values, and `period` more for each seasonal AR term and difference. Oldest first, in the units of Y."""
    sd: Number = Field(default=0, ge=0)
    """The standard deviation of independent normal noise added to each of them, or with `log` to its logarithm."""
