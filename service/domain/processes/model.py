"""A model of a process: the one object that `simulate` and `theory` take and `fit` returns."""

import math
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Number = Annotated[float, Field(ge=-1e300, le=1e300)]


class Strict(BaseModel):
    """Input that is checked to the letter: no unknown names, and no text or booleans for numbers."""

    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


NOISE_PARAMETERS = {"student_t": ("df",), "binary": ("p",), "garch": ("omega", "alpha", "beta")}


class Noise(Strict):
    """The innovations e(t). Every kind has mean zero and no autocorrelation."""

    type: Literal["gaussian", "uniform", "student_t", "binary", "sinusoidal", "garch"] = "gaussian"
    """`uniform` is on [-1, 1]; `binary` is (1-p)/p with probability p, else -1; `sinusoidal` is sin(2 pi t U) with
    one uniform U a path; `garch` is GARCH(1,1) with normal shocks."""
    df: float | None = Field(default=None, gt=2)
    """Degrees of freedom of `student_t`."""
    p: float | None = Field(default=None, ge=1e-100, lt=1)
    """The probability of the positive value of `binary`; 0.5 if absent."""
    omega: Number | None = Field(default=None, gt=0)
    """The constant in the `garch` variance, omega + alpha e(t-1)^2 + beta h(t-1)."""
    alpha: float | None = Field(default=None, ge=0, lt=1)
    """The weight of the last squared innovation in the `garch` variance."""
    beta: float | None = Field(default=None, ge=0, lt=1)
    """The weight of the last variance in the `garch` variance."""

    @model_validator(mode="after")
    def _parameters_match_type(self) -> Self:
        wanted = NOISE_PARAMETERS.get(self.type, ())
        for name in ("df", "p", "omega", "alpha", "beta"):
            given = getattr(self, name) is not None
            if given and name not in wanted:
                raise ValueError(f"{self.type} noise has no {name}; leave it out or change the type")
            if not given and name in wanted and name != "p":
                raise ValueError(f"{self.type} noise needs {', '.join(wanted)}")
        if (self.alpha or 0) + (self.beta or 0) >= 1:
            raise ValueError("alpha + beta must be below 1, or the variance is infinite")
        return self

    @property
    def std_dev(self) -> float:
        """The standard deviation before any rescaling by `sigma`."""
        if self.df is not None:
            return math.sqrt(self.df / (self.df - 2))
        if self.omega is not None:
            return math.sqrt(self.omega) / math.sqrt(1 - ((self.alpha or 0) + (self.beta or 0)))
        if self.p is not None:
            return math.sqrt((1 - self.p) / self.p)
        return math.sqrt({"uniform": 1 / 3, "sinusoidal": 1 / 2}.get(self.type, 1))


class Model(Strict):
    """X(t) = ar[1] X(t-1) + … + e(t) + ma[1] e(t-1) + …. With d = 0, Y(t) = mean + slope t + X(t); otherwise the
    d-th difference of Y is drift + X(t)."""

    ar: list[Number] = Field(default=[], fail_fast=True)
    """Autoregressive coefficients, from lag 1."""
    d: int = Field(default=0, ge=0, le=4)
    """How many times the process is integrated; 1 with nothing else is a random walk."""
    ma: list[Number] = Field(default=[], fail_fast=True)
    """Moving-average coefficients, from lag 1."""
    mean: Number | None = None
    """The level, or the trend's value at t = 0. Only with d = 0."""
    intercept: Number | None = None
    """The constant of the regression form Y(t) = intercept + ar[1] Y(t-1) + …, in place of `mean` or `drift`."""
    slope: Number | None = None
    """The change in the mean for each step. Only with d = 0."""
    drift: Number | None = None
    """The mean of the differences. Only with d of 1 or more."""
    sigma: Number | None = Field(default=None, gt=0)
    """The standard deviation of e(t); the noise's own if absent."""
    noise: Noise = Noise()
    """The kind of innovations."""

    @model_validator(mode="after")
    def _one_meaning(self) -> Self:
        if self.intercept is not None and (self.mean is not None or self.drift is not None):
            raise ValueError("give intercept, or mean or drift, not both: each fixes the other")
        if self.d and (self.mean or self.slope):
            raise ValueError("an integrated model has no mean or slope; use drift for its trend, initial for its level")
        if self.drift and not self.d:
            raise ValueError("drift needs d of 1 or more; use slope for a trend with d = 0")
        if self.intercept is not None and self.slope and any(self.ar):
            raise ValueError("intercept with slope and ar has two readings; use mean with slope")
        return self

    @property
    def innovation_std_dev(self) -> float:
        return self.sigma or self.noise.std_dev

    @property
    def name(self) -> str:
        """What a textbook calls it."""
        p, q = len(self.ar), len(self.ma)
        if self.d:
            base = "random walk" if (p, self.d, q) == (0, 1, 0) else f"ARIMA({p},{self.d},{q})"
            return f"{base} with drift" if self.drift or self.intercept else base
        noise = "weak white noise" if self.noise.type == "garch" else "white noise"
        base = f"ARMA({p},{q})" if p and q else f"AR({p})" if p else f"MA({q})" if q else noise
        return f"linear trend plus {base}" if self.slope else base


class Initial(Strict):
    """Where a path starts. Innovations before t = 1 are then zero."""

    at: Literal["first", "before"]
    """`first` gives Y(1..p+d); `before` gives Y(1-p-d..0)."""
    values: list[Number] = Field(fail_fast=True)
    """p + d values, oldest first."""
    sd: Number = Field(default=0, ge=0)
    """The standard deviation of independent normal noise added to each of them."""
