"""A model made ready to compute with: its polynomials multiplied out, and its fixed terms as a function of time.

The *process* is what is left of Y, or of its logarithm, without the cycles, steps, ramps and spikes.
"""

import math
from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

import numpy as np

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.domain.processes import arma, shapes
from service.domain.processes.model import Model


@dataclass(frozen=True)
class Process:
    model: Model
    ar: Floats
    ma: Floats
    stable: bool
    """Whether every AR root is outside the unit circle."""

    @classmethod
    def of(cls, model: Model) -> Self:
        season = model.season
        return cls(
            model=model,
            ar=arma.multiplied_ar(model.ar, season.ar, season.period),
            ma=arma.multiplied_ma(model.ma, season.ma, season.period),
            stable=arma.is_stationary(model.ar) and arma.is_stationary(season.ar),
        )

    @property
    def settles(self) -> bool:
        """Whether it is stationary about its level or line."""
        return self.stable and not self.model.integrated

    @property
    def level(self) -> float:
        """The mean at t = 0, or the drift, however it was given. An intercept gives one only if the AR is stable."""
        model = self.model
        if model.intercept is not None and self.stable:
            return model.intercept / _mean_reversion(self.ar)
        return model.mean or model.drift or 0.0

    def trend(self, times: Floats) -> Floats | float:
        """The mean, at `times`, of the process after its differences."""
        return self.level + self.model.slope * times if self.model.slope else self.level

    def impulse_response(self, lags: int) -> Floats:
        """The effect of e(t) = 1 at t, …, t + lags."""
        response = arma.impulse_response(self.ar, self.ma, 0, lags)
        for lag in self.model.differences:
            arma.integrate(response, lag)
        return response


def _mean_reversion(ar: Floats) -> float:
    """1 - ar[1] - … - ar[p], which turns a mean into an intercept."""
    return math.fsum([1.0, *-ar])


def intercept(model: Model) -> float:
    """The constant in Y(t) = intercept + ar[1] Y(t-1) + …, or in that equation for the differences.

    With a slope the equation has a term in t too, and the lagged values of the trend add to the constant.
    """
    if model.intercept is not None:
        return model.intercept
    ar = arma.multiplied_ar(model.ar, model.season.ar, model.season.period)
    lagged_trend = (model.slope or 0.0) * math.fsum(lag * weight for lag, weight in enumerate(ar, 1))
    return (model.mean or model.drift or 0.0) * _mean_reversion(ar) + lagged_trend


def fixed_terms(model: Model, times: Floats) -> Floats:
    """The sum of the cycles, steps, ramps and spikes at `times`."""
    total = np.zeros(len(times))
    for cycle in model.cycles:
        for harmonic, (cos, sin) in enumerate(zip_longest(cycle.cos, cycle.sin, fillvalue=0.0), 1):
            checkpoint()
            wave = shapes.wave(times, cycle.period, harmonic)
            total += cos * wave.real + sin * wave.imag
    for step in model.steps:
        checkpoint()
        total += step.size * shapes.step(times - step.t)
    for ramp in model.ramps:
        checkpoint()
        total += ramp.slope * shapes.ramp(times - ramp.t)
    for spike in model.spikes:
        checkpoint()
        total += spike.size * shapes.spike(times - spike.t)
    return total


def with_terms(model: Model, values: Floats, first: int = 1) -> Floats:
    """Values of the process, from time `first` on along the last axis, with the fixed terms added."""
    if not model.has_terms:
        return values
    return values + fixed_terms(model, first + np.arange(float(values.shape[-1])))


def without_terms(model: Model, values: Floats, first: int = 1) -> Floats:
    """The process behind values of Y from time `first` on."""
    linear = np.log(values) if model.log else values
    return linear - fixed_terms(model, first + np.arange(float(len(values))))
