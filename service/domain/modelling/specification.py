"""A series with its differencing and trend decided, and the way back from an estimate to the series' own units."""

import math
from typing import Literal

import numpy as np
from pydantic import ValidationError

from service.domain.modelling.estimation.estimate import ArmaEstimate
from service.domain.modelling.estimation.garch import GarchEstimate
from service.domain.modelling.estimation.problem import Problem
from service.domain.modelling.estimation.search import Search
from service.domain.modelling.lazy import lazy
from service.domain.numerics.kernels import Floats
from service.domain.processes.model import Model, Noise
from service.domain.series.series import PRECISION, Series, Standardized
from service.errors import Unanswerable

Trend = Literal["none", "constant", "linear"]


def terms(d: int, trend: Trend) -> list[str]:
    """The names of the deterministic terms."""
    return [] if trend == "none" else ["drift"] if d else ["mean"] if trend == "constant" else ["mean", "slope"]


class Specification:
    """Everything about a model but p and q. With d > 0, any trend but `none` is a drift."""

    def __init__(self, series: Series, standard: Standardized, d: int, trend: Trend) -> None:
        self.series, self.standard, self.d = series, standard, d
        self.trend: Trend = "constant" if d and trend == "linear" else trend
        self.terms = terms(d, trend)
        length = len(standard.z)
        values = standard.z if standard.observed is None else np.where(standard.observed, standard.z, np.nan)
        # A model without a mean describes the level too.
        self.level = standard.mean if d or self.terms else 0.0
        if self.level != standard.mean:
            values = values + standard.mean / standard.scale
        self.problem = Problem.of(values, self.design(d, length), d)
        rounding = series.resolution / standard.scale * 2**d + (0 if d else PRECISION * math.sqrt(length))
        if self.problem.scale <= rounding:
            raise Unanswerable(
                "deterministic_series",
                f"The series is {'a line or a parabola' if d == 2 else 'a straight line'}, up to rounding, so this "
                "model has no random part to fit. Use regression to measure the trend.",
            )

    @lazy
    def search(self) -> Search:
        """A quick search, for comparing orders."""
        return Search(self.problem, thorough=False)

    def design(self, start: int, stop: int) -> Floats:
        """The deterministic terms at some positions. Time runs from -1/2 to 1/2 over the series."""
        design = np.ones((len(self.terms), stop - start))
        if "slope" in self.terms:
            design[1] = np.arange(start + 1, stop + 1) / len(self.standard.z) - 0.5
        return design

    def conversion(self) -> Floats:
        """The matrix from the coefficients of `design` to `terms`, in standard deviations of the series."""
        if "slope" in self.terms:
            return np.array([[1, -0.5], [0, 1 / len(self.standard.z)]])
        return np.eye(len(self.terms))

    def deterministic(self, estimate: ArmaEstimate) -> dict[str, float]:
        """The estimates of `terms` in the units of the series."""
        values = (self.conversion() @ estimate.coefficients).tolist()
        return {
            name: value * self.standard.scale + self.level * (name == "mean")
            for name, value in zip(self.terms, values, strict=True)
        }

    def model(self, estimate: ArmaEstimate) -> Model:
        scale, noise = self.standard.scale, Noise()
        if isinstance(estimate, GarchEstimate):
            omega, alpha, beta = estimate.garch.tolist()
            # `sigma` sets the units, so an omega that float64 cannot hold may stay standardized.
            rescaled = omega * scale * scale
            noise = Noise(type="garch", omega=rescaled if 1e-307 < rescaled < 1e300 else omega, alpha=alpha, beta=beta)
        trend = self.deterministic(estimate)
        try:
            return Model(
                ar=estimate.ar.tolist(),
                d=self.d,
                ma=estimate.ma.tolist(),
                mean=trend.get("mean"),
                slope=trend.get("slope"),
                drift=trend.get("drift"),
                sigma=estimate.sigma * scale,
                noise=noise,
            )
        except ValidationError:
            raise Unanswerable(
                "out_of_range", "The estimates are too extreme for float64. Rescale the series."
            ) from None
