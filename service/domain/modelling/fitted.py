"""A model fitted to a series, in the series' own units. Replies are views of it."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import ValidationError

from service.domain.modelling import terms
from service.domain.modelling.estimation.estimate import Estimate, estimate
from service.domain.modelling.estimation.garch import GarchEstimate, estimate_garch
from service.domain.modelling.lazy import lazy
from service.domain.modelling.prediction import Prediction, predict
from service.domain.modelling.specification import Specification
from service.domain.numerics.kernels import Floats
from service.domain.processes import model as parts
from service.domain.processes.model import Model, Noise
from service.domain.processes.structure import Structure
from service.domain.series.inverses import Change, Difference, interpolated
from service.domain.series.series import Series
from service.domain.series.transforms import detrend
from service.errors import Unanswerable

NoiseKind = Literal["gaussian", "garch", "garch_t"]


class Criteria(NamedTuple):
    log_likelihood: float
    aic: float
    aicc: float
    bic: float

    @classmethod
    def of(cls, log_likelihood: float, size: int, n: int) -> "Criteria":
        """`size` counts the variance as a parameter."""
        aic = 2 * size - 2 * log_likelihood
        correction = 2 * size * (size + 1) / (n - size - 1) if n > size + 1 else math.nan
        return cls(log_likelihood, aic, aic + correction, size * math.log(n) - 2 * log_likelihood)


class Parameters(NamedTuple):
    names: list[str]
    estimates: Floats
    std_errors: Floats


def _cycle(term: terms.Cycle, coefficients: Floats) -> parts.Cycle:
    waves = np.zeros((max(term.harmonics), 2))
    waves[np.array(term.harmonics) - 1] = coefficients.reshape(-1, 2)
    return parts.Cycle(period=term.period, cos=waves[:, 0].tolist(), sin=waves[:, 1].tolist())


@dataclass(frozen=True)
class FittedModel:
    specification: Specification
    estimate: Estimate

    @classmethod
    def of(
        cls, specification: Specification, structure: Structure, start: Floats | None = None, rough: bool = False
    ) -> "FittedModel":
        """By maximum likelihood with constant variance: by a thorough search, or from `start` alone, and `rough`ly."""
        specification.series.require(structure.start_up + structure.size + specification.design.k + 2, structure.name)
        return cls(specification, estimate(specification.design, structure, start, rough))

    @classmethod
    def at(cls, specification: Specification, structure: Structure, point: Floats) -> "FittedModel":
        """With the ARMA parameters of `point`. Sigma and the terms' coefficients are still estimated."""
        return cls(specification, Estimate.at(specification.design, structure, point))

    def with_noise(self, noise: NoiseKind) -> "FittedModel":
        if noise == "gaussian":
            return self
        return FittedModel(self.specification, estimate_garch(self.estimate, heavy_tails=noise == "garch_t"))

    def applied_to(self, series: Series) -> "FittedModel":
        """The same terms and ARMA parameters, on a series that starts at the same time."""
        specification = Specification(series, self.structure, self.specification.trend, self.specification.others)
        return FittedModel.at(specification, self.structure, self.estimate.point)

    def forecast(self, horizon: int, uncertain_terms: bool = False) -> Prediction:
        """It takes the parameters as known, or with `uncertain_terms` only those of the ARMA process."""
        return predict(self.specification, self.estimate, horizon, uncertain_terms)

    @property
    def series(self) -> Series:
        return self.specification.series

    @property
    def structure(self) -> Structure:
        return self.estimate.structure

    @property
    def noise(self) -> NoiseKind:
        if not isinstance(self.estimate, GarchEstimate):
            return "gaussian"
        return "garch" if self.estimate.df is None else "garch_t"

    @property
    def periods(self) -> tuple[float, ...]:
        """Those of the seasonal part and of the cycles, shortest first."""
        cycles = [term.period for term in self.specification.others if isinstance(term, terms.Cycle)]
        return tuple(sorted([*cycles, self.structure.period] if self.structure.is_seasonal else cycles))

    @property
    def keeps_level(self) -> bool:
        """Whether what was sent neither wanders nor has a slope, by this model and the transforms before it."""
        has_slope = any(isinstance(term, terms.Slope | terms.Drift | terms.Ramp) for term in self.specification.terms)
        builds_up = any(isinstance(inverse, Difference | Change) for inverse in self.series.origin.inverses)
        wanders = self.structure.d or (self.structure.D and not self.estimate.on_boundary.seasonal_ma.any())
        return not (wanders or has_slope or builds_up or "detrend" in self.series.transform)

    @property
    def sigma(self) -> float:
        return self.estimate.sigma * self.specification.scale

    @property
    def criteria(self) -> Criteria:
        n = self.estimate.design.n
        return Criteria.of(self.estimate.log_likelihood - n * math.log(self.specification.scale), self.estimate.size, n)

    def _placed(self, values: Floats, unit: float) -> Floats:
        with np.errstate(over="ignore"):
            return np.concatenate((np.full(self.structure.start_up, np.nan), values * unit))

    @property
    def residuals(self) -> Floats:
        """The one-step errors, one for each position: NaN at gaps, and for the values that the differences use up."""
        return self._placed(self.estimate.residuals, self.specification.scale)

    @property
    def standardized_residuals(self) -> Floats:
        return self._placed(self.estimate.standardized_residuals, 1.0)

    @property
    def conditional_std_dev(self) -> Floats:
        """Of each innovation, given those before it."""
        if isinstance(self.estimate, GarchEstimate):
            return self._placed(np.sqrt(self.estimate.variances[:-1]), self.specification.scale)
        return self._placed(np.ones(len(self.estimate.design.sample.gaps)), self.sigma)

    @property
    def holds_omega(self) -> bool:
        """Whether float64 can hold GARCH's omega in the series' units."""
        square = self.specification.scale * self.specification.scale
        return isinstance(self.estimate, GarchEstimate) and 1e-300 < self.estimate.omega * square < 1e300

    @property
    def _omega_unit(self) -> float:
        """Where it cannot, omega is given for a sigma of 1, since the model's `sigma` sets the units anyway."""
        return self.specification.scale**2 if self.holds_omega else self.estimate.sigma**-2

    @lazy
    def parameters(self) -> Parameters:
        """All but sigma: the ARMA parameters, the terms' coefficients, then those of GARCH noise."""
        specification, found, kept = self.specification, self.estimate, self.estimate.design.kept
        names = [*self.structure.parameter_names, *(specification.names[row] for row in kept)]
        own = slice(self.structure.size, len(names))
        values = [*found.factors.joined, *specification.in_own_units(found.coefficients)[kept]]
        # Each error is scaled after its root is taken, so that nothing overflows.
        sizes = np.abs(specification.conversion).max(axis=1, initial=0)
        units = [1.0] * own.start + [specification.scale * size for size in sizes.tolist()]
        if isinstance(found, GarchEstimate):
            for name, value in found.noise_parameters.items():
                units.append(self._omega_unit if name == "omega" else 1.0)
                names.append(name)
                values.append(value * units[-1])
        errors = np.full(len(names), np.nan)
        if found.covariance is not None:
            conversion = np.eye(len(names))
            conversion[own, own] = specification.conversion / sizes[:, None]
            with np.errstate(over="ignore", invalid="ignore"):
                errors = np.sqrt((conversion @ found.covariance @ conversion.T).diagonal()) * units
            if found.on_boundary.seasonal_ma.any():
                self.structure.split(errors).seasonal_ma[:] = np.nan
        return Parameters(names, np.array(values), errors)

    def _term_fields(self) -> dict[str, Any]:
        """The terms, as the model object holds them. It has no place for a regressor."""
        fields: dict[str, Any] = {"cycles": [], "steps": [], "ramps": [], "spikes": []}
        coefficients = self.specification.in_own_units(self.estimate.coefficients)
        for term, rows in self.specification.rows.items():
            size = float(coefficients[rows.start])
            match term:
                case terms.Level() | terms.Slope():
                    fields[term.names[0]] = size
                case terms.Cycle():
                    fields["cycles"].append(_cycle(term, coefficients[rows]))
                case terms.Step(position) if size:
                    fields["steps"].append(parts.Step(t=position + 1, size=size))
                case terms.Ramp(position) if size:
                    fields["ramps"].append(parts.Ramp(t=position + 1, slope=size))
                case terms.Spike(position) if size:
                    fields["spikes"].append(parts.Spike(t=position + 1, size=size))
        return fields

    def _start(self) -> Floats:
        """The values from which an integrated model's paths begin.

        After two differences they also fix a path's slope, so the first values alone would send it anywhere. They
        then come from the least-squares line through the whole series, and its average season.
        """
        structure, values = self.structure, self.series.values
        if len(structure.lags) < 2:
            return interpolated(values)[: structure.start_up]
        rest = self.specification.adjusted(self.estimate.coefficients)
        about_line, phases = detrend(rest).values, np.arange(len(values)) % max(structure.lags)
        seen = ~np.isnan(about_line)
        sums, counts = (np.bincount(phases, weights) for weights in (np.where(seen, about_line, 0), seen))
        return (interpolated(values - about_line) + (sums / np.maximum(counts, 1))[phases])[: structure.start_up]

    def _model(self) -> Model:
        found, structure, factors = self.estimate, self.structure, self.estimate.factors
        fields, log = self._term_fields(), self.series.transform[-1:] == ("log",)
        if structure.is_seasonal:
            ar, ma = factors.seasonal_ar.tolist(), factors.seasonal_ma.tolist()
            fields["seasonal"] = parts.Seasonal(period=structure.period, ar=ar, d=structure.D, ma=ma)
        if structure.lags:
            start = self._start()
            fields["start"] = (np.exp(start) if log else start).tolist()
        if isinstance(found, GarchEstimate):
            omega = found.omega * self._omega_unit
            fields["noise"] = Noise(type="garch", omega=omega, alpha=found.alpha, beta=found.beta, df=found.df)
        return Model(ar=factors.ar.tolist(), d=structure.d, ma=factors.ma.tolist(), sigma=self.sigma, log=log, **fields)

    @lazy
    def model(self) -> Model:
        """As `simulate` and `theory` take it."""
        try:
            return self._model()
        except ValidationError:
            raise Unanswerable(
                "out_of_range", "The estimates are too extreme for float64. Rescale the series."
            ) from None
