"""A series with its differences and terms decided, on the standard scale on which it is estimated."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from service.domain.gate import Trend
from service.domain.modelling.estimation.design import Design
from service.domain.modelling.terms import Drift, Level, Regressor, Term, trend_terms
from service.domain.numerics.kernels import Floats
from service.domain.processes.structure import Structure, differenced
from service.domain.series.series import PRECISION, Series
from service.errors import Unanswerable, quoted


class Specification:
    """Everything about a model but its AR and MA orders, which `structure` is not read for.

    The response is `(values - level) / scale`, and a term's column `(column - center) / unit`.
    """

    def __init__(self, series: Series, structure: Structure, trend: Trend, others: Sequence[Term] = ()) -> None:
        self.series, self.differences, self.others = series, structure.differences_only, tuple(others)
        self.trend: Trend = "constant" if structure.lags and trend == "linear" else trend
        self.terms = (*trend_terms(structure, trend), *others)
        self.names = [name for term in self.terms for name in term.names]
        edges = list(accumulate((len(term.names) for term in self.terms), initial=0))
        self.rows = {term: slice(*edge) for term, edge in zip(self.terms, pairwise(edges), strict=True)}
        standard = series.standardized(structure.start_up + len(self.names) + 2, "This model")
        # A model without a mean or a difference describes the level too.
        self.has_level = bool(structure.lags) or trend != "none"
        self.level, self.scale = standard.mean if self.has_level else 0.0, standard.scale
        self.centers, self.units = self._rescaling()
        values = standard.z if self.has_level else standard.z + standard.mean / standard.scale
        if standard.observed is not None:
            values = np.where(standard.observed, values, np.nan)
        self.design = Design.of(values, self.columns(structure.start_up, len(values)), structure.lags)
        self._refuse_exact()

    def _rescaling(self) -> tuple[Floats, Floats]:
        centers, units = np.zeros(len(self.names)), np.ones(len(self.names))
        for term, rows in self.rows.items():
            if term.RESCALED:
                row = rows.start
                column = Series(term.columns(self.series, np.arange(float(len(self.series.values)))))
                low, high = column.extent[1:]
                if self.has_level:
                    centers[row] = low / 2 + high / 2
                # An infinite unit turns what is only rounding into zeros.
                is_flat = column.is_constant and (self.has_level or not column.largest)
                units[row] = math.inf if is_flat else max(high - centers[row], centers[row] - low)
        return centers, units

    @property
    def absorbed(self) -> list[str]:
        """The regressors that add nothing to the trend, the differences and the regressors before them."""
        regressors = (term for term in self.terms if isinstance(term, Regressor))
        return [term.name for term in regressors if self.rows[term].start not in self.design.kept]

    def require_regressors(self) -> None:
        """Refuse a regressor that adds nothing. Any other such term is simply left out."""
        if absorbed := self.absorbed:
            after = ", after differencing," if self.differences.lags else ""
            raise Unanswerable(
                "collinear_regressors",
                f"The regressor {quoted(absorbed[0])} is{after} constant or a linear combination of the trend and the "
                "other regressors. Leave it out.",
            )

    def _refuse_exact(self) -> None:
        count = len(self.differences.lags)
        drift = 0 if count else PRECISION * math.sqrt(len(self.series.values))  # of a line built by repeated addition
        if self.design.scale <= self.series.resolution / self.scale * 2 ** (count / 2) + drift:
            is_line = not self.others and not self.differences.D
            shape = "a line or a parabola" if count > 1 else "a straight line"
            raise Unanswerable(
                "deterministic_series",
                f"The series is {shape if is_line else 'fixed by its trend, season and other terms'}, up to rounding, "
                "so this model has no random part to fit.",
            )

    def levels(self, start: int, stop: int) -> Floats:
        """A standardized row for each of `names`, at some positions. A drift's row is for the differences."""
        positions, levels = np.arange(float(start), stop), np.empty((len(self.names), stop - start))
        for term, rows in self.rows.items():
            levels[rows] = term.columns(self.series, positions)
            if term.RESCALED:
                levels[rows] = (levels[rows] - self.centers[rows]) / self.units[rows]
        return levels

    def columns(self, start: int, stop: int) -> Floats:
        """The same rows, differenced."""
        rows = differenced(self.levels(start - self.differences.start_up, stop), self.differences.lags)
        if self.terms[:1] == (Drift(),):
            rows[0] = 1
        return rows

    @property
    def conversion(self) -> Floats:
        """The matrix from the design's coefficients to those of the terms, in standard deviations of the series."""
        kept = self.design.kept
        matrix = np.diag(1 / self.units[kept])
        if self.terms[:1] == (Level(),):
            matrix[0, 1:] = -(self.centers / self.units)[kept[1:]]
        return matrix

    def in_own_units(self, coefficients: Floats) -> Floats:
        """From the design's coefficients, one for each of `names`; 0 for a term that was left out."""
        values = np.zeros(len(self.names))
        with np.errstate(over="ignore"):
            values[self.design.kept] = self.conversion @ coefficients * self.scale
        if self.terms[:1] == (Level(),):
            values[0] += self.level
        return values

    def adjusted(self, coefficients: Floats) -> Series:
        """The series less what the terms other than the trend contribute."""
        if not self.others:
            return self.series
        weights = np.zeros(len(self.names))
        weights[self.design.kept] = coefficients
        weights[: len(self.terms) - len(self.others)] = 0
        rest = self.series.values - self.scale * (weights @ self.levels(0, len(self.series.values)))
        return replace(self.series, values=rest, regressors={}, rounding=self.series.resolution)
