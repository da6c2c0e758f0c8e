"""Does one series lead another? Cross-correlations and Granger's tests."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from service.advice import Advice
from service.domain.analyses.acf import correlogram
from service.domain.analyses.pairs.correlogram import CrossCorrelogram, Pair, cross_correlogram
from service.domain.analyses.pairs.granger import Granger, default_lags, granger
from service.domain.analyses.pairs.overlap import collinear, shared_times
from service.domain.analyses.pairs.prewhitening import Prewhitening, Whitened, whiten
from service.domain.analyses.significance import (
    ChiSquaredTest,
    Outcome,
    caveat,
    chi_squared_p,
    normal_quantile,
    outcome,
    robust_outcome,
)
from service.domain.gate import Alpha, Count, gate
from service.domain.numerics.autoregression import SINGULAR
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


class Comparison(NamedTuple):
    """What the tests read."""

    sample: CrossCorrelogram
    lags: int
    excess: float  # the factor by which taking out seasonal means raises the cross-correlations' variance
    variance: float  # the same, with that from changing variance
    predicted: Pair  # the series for Granger's regressions
    filters: tuple[Prewhitening, Prewhitening] | None
    doubtful: bool  # the series' own autocorrelation makes the tests invalid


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
    if abs(x @ y) >= (1 - SINGULAR) * len(x):
        raise collinear("one is the other in different units")


def _lags(lags: int | None, series: Series, compared: Pair) -> int:
    """By default R's number, held to a quarter of the series."""
    length = len(compared[0].z)
    if lags and lags >= length:
        raise Unanswerable("too_many_lags", f"{length} steps are compared. Use at most {length - 1} lags.", "/lags")
    return lags or max(min(int(10 * math.log10(series.n / 2)), series.n // 4, length - 1), 1)


def _as_they_are(series: Series, pair: Pair, lags: int | None) -> Comparison:
    lags = _lags(lags, series, pair)
    shared_memory = correlogram(pair[0], 1).acf[0] * correlogram(pair[1], 1).acf[0]
    return Comparison(
        sample=cross_correlogram(pair, lags),
        lags=lags,
        excess=1.0,
        variance=1.0,
        predicted=pair,
        filters=None,
        doubtful=abs(shared_memory) > SHARED_MEMORY,
    )


def _whitened(series: Series, standard: Standardized, name: str) -> Whitened:
    try:
        return whiten(series, standard)
    except Unanswerable as error:
        advice = Advice("Correlate the values as they are", {"prewhiten": False})
        raise Unanswerable(error.code, f"Prewhitening {name} failed. {error.detail}", advice=advice) from None


def _prewhitened(
    first: Series, second: Series, raw: Pair, names: tuple[str, str], lags: int | None, own_past: bool
) -> Comparison:
    """With `own_past`, Granger's regressions are left to account for each series' short memory themselves."""
    one, two = _whitened(first, raw[0], names[0]), _whitened(second, raw[1], names[1])
    pair = _standardized(one.innovations, two.innovations)
    lags = _lags(lags, first, pair)
    sample = cross_correlogram(pair, lags)
    if not len(sample.lags):
        raise Unanswerable("no_overlap", "After prewhitening, the series no longer overlap at any of the lags.")
    # Seasonal means take the same degrees of freedom from both series, which leaves fewer independent pairs.
    n, spent = min(first.n, second.n), min(max(side.filter.periods, default=1) for side in (one, two)) - 1
    excess = n / max(n - spent, n / 2)
    # The products vary more where both series are wild at once. Pooling the lags keeps the power of one strong lag.
    wildness = max(float((sample.squares / sample.pairs).mean()), SINGULAR)
    return Comparison(
        sample=sample,
        lags=lags,
        excess=excess,
        variance=excess * wildness,
        predicted=_standardized(one.stationary, two.stationary) if own_past else pair,
        filters=(one.filter, two.filter),
        doubtful=False,
    )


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


def _rows(found: Comparison, alpha: float) -> tuple[CcfRow, ...]:
    sample, most = found.sample, found.lags
    columns = np.full((2, 2 * most + 1), np.nan)
    columns[:, sample.lags + most] = sample.ccf, normal_quantile(alpha) * np.sqrt(found.variance / sample.divisor)
    return tuple(map(CcfRow, range(-most, most + 1), *columns.tolist()))


def _independence(found: Comparison, lead: str, alpha: float) -> tuple[Outcome, ChiSquaredTest]:
    """Haugh's test, which names the `lead` if it rejects, and its robust form."""
    sample, lags, df = found.sample, found.lags, len(found.sample.lags)
    null = f"The series are uncorrelated at every lag up to {lags}, either way."
    finding = "a relation within 1 lag" if lags == 1 else f"a relation within {lags} lags"
    total = float(sample.robust_squares.sum()) / found.excess
    robust = ChiSquaredTest(*robust_outcome(total, chi_squared_p(total, df), alpha, null, finding), df, lags)
    statistic = float((sample.sums**2 / sample.pairs).sum()) / found.variance
    p = chi_squared_p(statistic, df)
    doubts = ["the series' own autocorrelation can cause that"] if found.doubtful else []
    ending = f": {lead}{caveat(p, robust, 1.0, *doubts)}" if p.value < alpha else ""
    return outcome(statistic, p, alpha, null, finding, ending), robust


def _predictions(
    found: Comparison, names: tuple[str, str], lags: int | None, alpha: float
) -> tuple[Granger | None, Granger | None, tuple[Note, ...]]:
    """Granger's tests both ways. Only lags that the request chose are refused."""
    try:
        chosen = lags or default_lags(found.predicted, found.lags)
        excess = found.excess if lags else found.variance  # given lags make it the textbook regression
        other_leads, series_leads = granger(found.predicted, names, chosen, excess, alpha)
    except Unanswerable as error:
        if lags:
            raise
        return None, None, (Note("test_not_run", f"The Granger tests were not run. {error.detail}"),)
    if other_leads and series_leads:
        return other_leads, series_leads, ()
    note = Note("test_not_run", "A Granger test was not run: a series' own past leaves nothing to add.")
    return other_leads, series_leads, (note,)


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
    pair = _standardized(first, second)
    _refuse_collinear(pair)
    if prewhiten:
        found = _prewhitened(first, second, pair, names, lags, own_past=granger_lags is not None)
    else:
        found = _as_they_are(series, pair, lags)
    sample = found.sample
    top = (np.abs(sample.ccf) * np.sqrt(sample.divisor)).argmax()
    peak_lag, peak = int(sample.lags[top]), float(sample.ccf[top])
    test, robust = _independence(found, _lead(series, names, peak_lag, peak), alpha)
    other_leads, series_leads, notes = _predictions(found, names, granger_lags, alpha)
    if found.doubtful:
        message = "Both series are autocorrelated, so the band and the tests can show a relation where there is none."
        notes += (Note("not_prewhitened", message, Advice("Take that out first", {"prewhiten": True})),)
    series_filter, other_filter = found.filters or (None, None)
    return Ccf(
        *test,
        df=robust.df,
        lags=found.lags,
        data=series.data,
        notes=series.notes + notes,
        other=next(iter(series.regressors)),
        prewhiten=prewhiten,
        peak_lag=peak_lag,
        peak_ccf=peak,
        peak_seconds=_seconds(series, peak_lag),
        robust=robust,
        other_leads=other_leads,
        series_leads=series_leads,
        series_filter=series_filter,
        other_filter=other_filter,
        rows=_rows(found, alpha),
    )
