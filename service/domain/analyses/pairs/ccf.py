"""Does one series lead another? Cross-correlations, with gaps left in place."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from service.advice import Advice
from service.domain.analyses.acf import correlogram
from service.domain.analyses.pairs.granger import Granger, granger
from service.domain.analyses.pairs.overlap import collinear, shared_times
from service.domain.analyses.pairs.prewhitening import Prewhitening, Whitened, whiten
from service.domain.analyses.significance import (
    ChiSquaredTest,
    caveat,
    chi_squared_p,
    normal_quantile,
    outcome,
    robust_outcome,
)
from service.domain.gate import Alpha, Count, gate
from service.domain.numerics.autoregression import SINGULAR, cross_products
from service.domain.numerics.kernels import Floats
from service.domain.results import Analysis, MaybeFloat, Note, result, table
from service.domain.series.series import Series, Standardized
from service.domain.series.step import describe_duration
from service.errors import Unanswerable, quoted

UNNAMED = "other"  # the name of a second series that came as values
SHORTEST = 4
SHARED_MEMORY = 0.1  # a product of lag-1 autocorrelations that makes a cross-correlation's variance a fifth larger


@result
class CcfRow:
    """One lag. A lag that no pair of values spans has nulls."""

    lag: int
    """The series at t is paired with `other` at t - lag, so at a positive lag `other` leads."""
    ccf: MaybeFloat
    """The cross-correlation."""
    band: MaybeFloat
    """The half-width of the band around zero for unrelated series."""


@result
class Ccf(Analysis, ChiSquaredTest):
    """Cross-correlations, and a test that two series are unrelated at all of those lags."""

    other: str
    """The name of the second series."""
    prewhiten: bool
    """Whether each series' own trend, seasons and memory were taken out first."""
    peak_lag: int
    """The lag of the strongest cross-correlation; positive where `other` leads. It means little without `reject`."""
    peak_ccf: float
    """That cross-correlation."""
    peak_seconds: float | None
    """The same lag in seconds, where the times have a regular step."""
    robust: ChiSquaredTest
    """The same question, by a test that stays valid when the two series are volatile at the same times."""
    other_leads: Granger | None
    """Granger's test that the past of `other` helps to predict the series. If it cannot run, a note says why."""
    series_leads: Granger | None
    """Granger's test that the past of the series helps to predict `other`."""
    series_filter: Prewhitening | None
    """What prewhitening took out of the series."""
    other_filter: Prewhitening | None
    """What it took out of `other`."""
    rows: tuple[CcfRow, ...]
    """A row for each lag, from -`lags` to `lags`."""

    @table("lags")
    def by_lag(self) -> tuple[CcfRow, ...]:
        return self.rows


Pair = tuple[Standardized, Standardized]


class CrossCorrelogram(NamedTuple):
    """Arrays over the lags from -L to L that some pair of values spans. Gaps are treated as in `correlogram`."""

    lags: Floats
    ccf: Floats
    divisor: Floats
    pairs: Floats
    sums: Floats
    squares: Floats


def _both_ways(first: Floats, second: Floats, lags: int) -> Floats:
    return np.hstack((cross_products(second, first, lags)[:, :0:-1], cross_products(first, second, lags)))


def _cross_correlogram(pair: Pair, most: int) -> CrossCorrelogram:
    lags, length = np.arange(-most, most + 1.0), len(pair[0].z)
    if all(side.observed is None for side in pair):
        pairs = length - np.abs(lags)
    else:
        first, second = (np.ones(length) if side.observed is None else side.observed.astype(float) for side in pair)
        pairs = _both_ways(first, second, most)[0].round()
    spanned = pairs > 0
    sums, squares = _both_ways(pair[0].z, pair[1].z, most)[:, spanned]
    divisor = (pairs + np.abs(lags))[spanned]
    return CrossCorrelogram(lags[spanned], (sums / divisor).clip(-1, 1), divisor, pairs[spanned], sums, squares)


def _common_span(series: Series) -> Series:
    """From the first time that both series have to the last."""
    shared = shared_times(series)
    first, stop = int(shared.argmax()), len(shared) - int(shared[::-1].argmax())
    if stop - first == len(shared):
        return series
    message = f"Values outside the span that both series cover were left out: {len(shared) - (stop - first)}."
    return series.take(slice(first, stop)).noting("span_shortened", message)


def _standardized(first: Series, second: Series) -> Pair:
    """Without the first values, where a filter has used up either's."""
    start = max(int(np.isnan(side.values).argmin()) if side.gaps else 0 for side in (first, second))
    one, two = (side.take(slice(start, None)) if start else side for side in (first, second))
    return one.standardized(SHORTEST, "A cross-correlation"), two.standardized(SHORTEST, "A cross-correlation")


def _refuse_collinear(pair: Pair) -> None:
    x, y = (side.z for side in pair)
    masks = [side.observed for side in pair if side.observed is not None]
    if masks:
        x, y = (Series(z[masks[0] & masks[-1]]).centered().z for z in (x, y))
    if len(x) < SHORTEST:
        raise Unanswerable("no_overlap", f"The series overlap at only {len(x)} times, and {SHORTEST} are needed.")
    if abs(x @ y) >= (1 - SINGULAR) * math.sqrt((x @ x) * (y @ y)) > 0:
        raise collinear("one is the other in different units")


def _shared_season_factor(whitened: list[Whitened], n: int) -> float:
    """Seasonal means take the same degrees of freedom from both series, which leaves fewer independent pairs."""
    spent = min(max(side.filter.periods, default=1) for side in whitened) - 1
    return n / max(n - spent, n / 2)


def _lead(series: Series, names: tuple[str, str], lag: int, correlation: float) -> str:
    """The peak in words."""
    size = f"with a correlation of {correlation:.2g}"
    if lag == 0:
        return f"{names[0]} and {names[1]} move together, neither leading, {size}"
    follower, leader = names if lag > 0 else names[::-1]
    span = "1 step" if abs(lag) == 1 else f"{abs(lag)} steps"
    if seconds := _seconds(series, abs(lag)):
        span += f" ({describe_duration(seconds)})"
    return f"{leader} leads {follower} by {span}, {size}"


def _seconds(series: Series, steps: int) -> float | None:
    return series.time.seconds_in(steps) if series.time else None


def _rows(sample: CrossCorrelogram, most: int, variance: float, alpha: float) -> tuple[CcfRow, ...]:
    columns = np.full((2, 2 * most + 1), np.nan)
    columns[:, sample.lags.astype(int) + most] = sample.ccf, normal_quantile(alpha) * np.sqrt(variance / sample.divisor)
    return tuple(map(CcfRow, range(-most, most + 1), *columns.tolist()))


def _whitened(series: Series, name: str) -> Whitened:
    try:
        return whiten(series)
    except Unanswerable as error:
        advice = Advice("Correlate the values as they are", {"prewhiten": False})
        raise Unanswerable(error.code, f"Prewhitening {name} failed. {error.detail}", advice=advice) from None


def _sides(series: Series) -> tuple[Series, Series, tuple[str, str]]:
    """The two series on their own, and what to call them."""
    ((name, values),) = series.regressors.items()
    first = replace(series, regressors={})
    second = Series(values, time=series.time, transform=series.transform, given_periods=series.given_periods)
    if second.is_constant:
        raise Unanswerable("constant_series", f"{quoted(name)} is constant, so nothing can be correlated with it.")
    own = quoted(series.column) if series.column else "the series"
    return first, second, (own, "the other series" if name == UNNAMED else quoted(name))


@gate
def ccf(
    series: Series,
    lags: Count | None = None,
    prewhiten: bool = True,
    granger_lags: Count | None = None,
    alpha: Alpha = 0.05,
) -> Ccf:
    """Compare a series with its one regressor, `other`: Haugh's (1976) test of independence, and Granger's tests."""
    if len(series.regressors) != 1:
        raise Unanswerable("no_regressors", "A cross-correlation needs one other series.", "/other")
    series = _common_span(series)
    first, second, names = _sides(series)
    compared = predicted = _standardized(first, second)
    _refuse_collinear(compared)
    whitened, notes, doubts = [], series.notes, []
    if prewhiten:
        whitened = [_whitened(first, names[0]), _whitened(second, names[1])]
        compared = _standardized(whitened[0].innovations, whitened[1].innovations)
        # Gaps leave Granger's regression few lags, too few to hold a series' own memory.
        with_gaps = first.gaps or second.gaps
        predicted = compared if with_gaps else _standardized(whitened[0].stationary, whitened[1].stationary)
    elif abs(correlogram(compared[0], 1).acf[0] * correlogram(compared[1], 1).acf[0]) > SHARED_MEMORY:
        message = "Both series are autocorrelated, so the band and the tests can show a relation where there is none."
        notes += (Note("not_prewhitened", message, Advice("Take that out first", {"prewhiten": True})),)
        doubts.append("the series' own autocorrelation can cause that")

    n, length = min(side.n for side in compared), len(compared[0].z)
    lags = lags or max(min(int(10 * math.log10(series.n / 2)), series.n // 4, length - 1), 1)
    if lags >= length:
        raise Unanswerable("too_many_lags", f"{length} steps are compared. Use at most {length - 1} lags.", "/lags")
    sample = _cross_correlogram(compared, lags)
    if not len(sample.lags):
        raise Unanswerable("no_overlap", "After prewhitening, the series no longer overlap at any of the lags.")
    seasonal = variance = 1.0
    if prewhiten:
        seasonal = _shared_season_factor(whitened, n)
        # The products vary more where both series are wild at once. Pooling the lags keeps the power of one strong lag.
        variance = seasonal * max(float((sample.squares / sample.pairs).mean()), SINGULAR)
    statistic = float((sample.sums**2 / sample.pairs).sum()) / variance
    robust_statistic = float((sample.sums**2 / np.maximum(sample.squares, 1e-300)).sum()) / seasonal

    df, top = len(sample.lags), int((np.abs(sample.ccf) * np.sqrt(sample.divisor)).argmax())
    peak_lag, peak = int(sample.lags[top]), float(sample.ccf[top])
    null, finding = (
        f"The series are uncorrelated at every lag up to {lags}, either way.",
        f"a relation within {lags} lags",
    )
    robust_p, p = chi_squared_p(robust_statistic, df), chi_squared_p(statistic, df)
    robust = ChiSquaredTest(*robust_outcome(robust_statistic, robust_p, alpha, null, finding), df, lags)
    lead = f": {_lead(series, names, peak_lag, peak)}" if p.value < alpha else ""
    reservation = caveat(p, robust, 1.0, *doubts)
    try:
        memory = max((side.filter.ar_order for side in whitened), default=0)
        other_leads, series_leads = granger(predicted, names, granger_lags, lags, memory, alpha)
        if not (other_leads and series_leads):
            notes += (Note("test_not_run", "A Granger test was not run: a series' own past leaves nothing to add."),)
    except Unanswerable as error:
        if granger_lags:
            raise
        other_leads = series_leads = None
        notes += (Note("test_not_run", f"The Granger tests were not run. {error.detail}"),)
    return Ccf(
        *outcome(statistic, p, alpha, null, finding, lead + reservation),
        df=df,
        lags=lags,
        data=series.data,
        notes=notes,
        other=next(iter(series.regressors)),
        prewhiten=prewhiten,
        peak_lag=peak_lag,
        peak_ccf=peak,
        peak_seconds=_seconds(series, peak_lag),
        robust=robust,
        other_leads=other_leads,
        series_leads=series_leads,
        series_filter=whitened[0].filter if whitened else None,
        other_filter=whitened[1].filter if whitened else None,
        rows=_rows(sample, lags, variance, alpha),
    )
