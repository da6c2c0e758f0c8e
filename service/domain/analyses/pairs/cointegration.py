"""Do wandering series move together in the long run?"""

import math

import numpy as np

from service.domain.analyses.pairs import johansen
from service.domain.analyses.pairs.engle_granger import engle_granger
from service.domain.analyses.pairs.overlap import collinear
from service.domain.analyses.unit_roots.unit_root import SHORTEST, UnitRootTest, adf, with_level
from service.domain.columns import by_time
from service.domain.gate import Alpha, Size, Trend, gate
from service.domain.numerics.kernels import Floats
from service.domain.numerics.least_squares import TERMS, LeastSquares, least_squares
from service.domain.results import Analysis, Columns, Hidden, MaybeFloat, Note, read_only, result, table
from service.domain.series.series import Series
from service.errors import Unanswerable, listed, quoted

CLEARLY_STATIONARY = 0.01  # the level at which ADF must reject for a series to be named as not wandering


@result
class LongRunCoefficient:
    """One coefficient of the long-run relation. Least squares' usual standard errors do not hold for it."""

    name: str
    """`intercept`, `trend`, or a regressor's name."""
    estimate: MaybeFloat
    """The coefficient."""


@result
class JohansenRow:
    """The trace test that there are at most `rank` long-run relations."""

    rank: int
    """The number of relations under the null hypothesis."""
    eigenvalue: float
    """The squared canonical correlation between the changes and the levels that one more relation would add."""
    trace: float
    """The trace statistic."""
    p_value: float
    """Its p-value, allowing for the length, the lags and how much the series drift."""
    asymptotic_p_value: float
    """Its p-value by the usual tables, for endless series, which with `trend=constant` must drift."""


@result
class Cointegration(Analysis):
    """Tests for a long-run relation among series that each wander."""

    conclusion: str
    """The two tests in plain words."""
    trend: Trend
    """The deterministic terms."""
    engle_granger: UnitRootTest
    """The test that the series' regression on the others leaves a unit root."""
    coefficients: tuple[LongRunCoefficient, ...]
    """That regression, the intercept first."""
    rank: int
    """The number of long-run relations: the first that Johansen's test does not reject."""
    lags: int
    """Lagged differences in Johansen's test."""
    rows: tuple[JohansenRow, ...]
    """Johansen's test for each rank."""
    _series: Hidden[Series]
    _residuals: Hidden[Floats]

    @table("ranks")
    def by_rank(self) -> tuple[JohansenRow, ...]:
        return self.rows

    @table("coefficients")
    def coefficient_table(self) -> tuple[LongRunCoefficient, ...]:
        return self.coefficients

    @table("residuals")
    def residual_table(self) -> Columns:
        values = self._series.values
        return by_time(self._series, value=values, fitted=values - self._residuals, residual=self._residuals)


def _long_run(series: Series, trend: Trend) -> LeastSquares:
    if not series.regressors:
        raise Unanswerable("no_regressors", "Cointegration needs at least one other series.", "/regressors")
    series.require(SHORTEST, "A cointegration test")
    fitted = least_squares(series, trend, 2)
    if fitted.exact:
        raise collinear(f"the series is an exact combination of {listed(series.regressors)}")
    return fitted


def _levels(fitted: LeastSquares, trend: Trend) -> Floats:
    """Orthogonal combinations of the series at the observed times, in which a tight relation keeps its digits."""
    values = fitted.residuals.values
    residuals = values[~np.isnan(values)] / fitted.residuals.largest
    return np.vstack((fitted.basis[len(TERMS[trend]) :], residuals / math.sqrt(residuals @ residuals)))


def _row(found: johansen.Traces, rank: int, trend: Trend) -> JohansenRow:
    p, asymptotic = johansen.p_values(found, rank, trend)
    return JohansenRow(
        rank=rank,
        eigenvalue=float(found.eigenvalues[rank]),
        trace=float(found.statistics[rank]),
        p_value=p.value,
        asymptotic_p_value=asymptotic.value,
    )


def _stationary(series: Series, trend: Trend, lags: int) -> list[str]:
    """The names of the series that clearly have no unit root."""
    columns = {quoted(series.column) if series.column else "the series": series.values}
    columns |= {quoted(name): column for name, column in series.regressors.items()}
    return [
        name
        for name, column in columns.items()
        if adf(Series(column), with_level(trend), lags, CLEARLY_STATIONARY).reject
    ]


def _conclusion(test: UnitRootTest, rank: int, count: int, stationary: list[str]) -> str:
    relations = {0: "no long-run relation", 1: "one long-run relation"}.get(rank, f"{rank} long-run relations")
    first = f"finds evidence of cointegration ({test.p})" if test.reject else f"finds not enough evidence ({test.p})"
    tests = f"Engle-Granger {first}, and Johansen's test finds {relations} among the {count} series"
    if rank == count:
        return f"The series look stationary already, so cointegration does not apply: {tests}."
    if stationary and rank <= len(stationary) and (test.reject or rank):
        return f"Not every series wanders, which alone can explain what the tests find: {tests}."
    if test.reject and rank:
        return f"The series move together in the long run: {tests}."
    if test.reject or rank:
        return f"The tests disagree on whether the series move together: {tests}."
    return f"Nothing shows that the series move together in the long run: {tests}."


@gate
def cointegration(
    series: Series, trend: Trend = "constant", lags: Size | None = None, alpha: Alpha = 0.05
) -> Cointegration:
    """Engle-Granger and Johansen's trace test, on a series and its regressors. Without `lags`, each chooses its own."""
    fitted = _long_run(series, trend)
    test = engle_granger(fitted.residuals, len(series.regressors), trend, lags, alpha)
    found = johansen.traces(_levels(fitted, trend), trend, lags)
    count = len(found.statistics)
    rows = tuple(_row(found, rank, trend) for rank in range(count))
    rank = next((row.rank for row in rows if row.p_value >= alpha), count)
    notes = series.notes
    if series.gaps:
        notes += (Note("gaps_closed", "Both tests take the values on either side of a gap as neighbours."),)
    if stationary := _stationary(series, trend, found.lags):
        message = (
            f"ADF rejects a unit root in {' and '.join(stationary)}. Cointegration is a question about series that "
            "wander: one that does not counts as a long-run relation by itself."
        )
        notes += (Note("already_stationary", message),)
    return Cointegration(
        data=series.data,
        notes=notes,
        conclusion=_conclusion(test, rank, count, stationary),
        trend=trend,
        engle_granger=test,
        coefficients=tuple(map(LongRunCoefficient, fitted.names, fitted.coefficients.tolist())),
        rank=rank,
        lags=found.lags,
        rows=rows,
        _series=series,
        _residuals=read_only(fitted.residuals.values),
    )
