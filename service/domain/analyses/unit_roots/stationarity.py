"""Is the series stationary? ADF and KPSS, whose nulls are opposite, read together with the segments."""

from typing import Annotated, Literal

from pydantic import Field

from service.advice import Advice
from service.domain.analyses.unit_roots import segments as chunks
from service.domain.analyses.unit_roots.unit_root import DickeyFuller, UnitRootTest, adf, kpss
from service.domain.gate import Alpha, Count, Size, TrendWithLevel, gate
from service.domain.results import Analysis, Note, result, table
from service.domain.series.series import Series
from service.domain.series.transforms import detrend

Segments = Annotated[Count, Field(ge=2)]
Verdict = Literal[
    "stationary", "trend_stationary", "unit_root", "changing_variance", "changing_mean", "conflicting", "inconclusive"
]
CONCLUSIONS: dict[Verdict, str] = {
    "stationary": "The series looks stationary: ADF rejects a unit root, and KPSS does not reject stationarity.",
    "trend_stationary": "The series looks stationary about a line: ADF rejects a unit root, and KPSS does not object.",
    "unit_root": "The series looks non-stationary, as with a unit root, a trend or a level shift: KPSS rejects "
    "stationarity and ADF does not reject a unit root, so try its differences.",
    "changing_variance": "ADF rejects a unit root, but the variance changes between segments, so the series should not "
    "be treated as stationary.",
    "changing_mean": "ADF rejects a unit root, but the mean changes between segments, so the series should not be "
    "treated as stationary.",
    "conflicting": "The tests disagree: ADF rejects a unit root and KPSS rejects stationarity, as happens with a level "
    "shift, a slow trend or strong persistence, and now and then by chance.",
    "inconclusive": "Neither test rejects its null, so this series is too short or too persistent to tell.",
}


@result
class Stationarity(Analysis):
    """Unit-root and stationarity tests, and the series segment by segment."""

    verdict: Verdict
    """The two tests and the segments, read together."""
    conclusion: str
    """The verdict in one plain sentence."""
    trend: TrendWithLevel
    """What the series is allowed to move about."""
    adf: DickeyFuller
    """The augmented Dickey-Fuller test, whose null is a unit root."""
    kpss: UnitRootTest
    """The KPSS test, whose null is stationarity."""
    segments: int
    """The number of segments."""
    rows: tuple[chunks.Segment, ...]
    """A row for each segment."""

    @table("segments")
    def by_segment(self) -> tuple[chunks.Segment, ...]:
        return self.rows


def _verdict(reverts: bool | None, drifts: bool | None, shifts: set[str], trend: TrendWithLevel) -> Verdict:
    if not reverts:
        return "unit_root" if drifts else "inconclusive"
    if "variance_shifts" in shifts and not (drifts and "mean_shifts" in shifts):
        return "changing_variance"
    if drifts:
        return "conflicting"
    if "mean_shifts" in shifts:
        return "changing_mean"
    return "stationary" if trend == "constant" else "trend_stationary"


@gate
def stationarity(
    series: Series,
    trend: TrendWithLevel = "constant",
    adf_lags: Size | None = None,
    kpss_lags: Size | None = None,
    segments: Segments | None = None,
    alpha: Alpha = 0.05,
) -> Stationarity:
    """ADF, KPSS and the segments, and the verdict that they give together."""
    unit_root, level = adf(series, trend, adf_lags, alpha), kpss(series, trend, kpss_lags, alpha)
    segments = segments or chunks.default_segments(series.n)
    pieces = chunks.split(series, segments)
    shifts = chunks.shifts(pieces if trend == "constant" else chunks.split(detrend(series), segments))
    notes = series.notes + shifts
    if series.gaps:
        notes += (Note("gaps_closed", "ADF and KPSS take the values on either side of a gap as neighbours."),)
    verdict = _verdict(unit_root.reject, level.reject, {note.code for note in shifts}, trend)
    if verdict == "unit_root":
        advice = Advice("Test the differences", {"transform": (*series.transform, "diff")})
        notes += (Note("needs_differencing", "Most methods need a stationary series.", advice),)
    return Stationarity(
        data=series.data,
        notes=notes,
        verdict=verdict,
        conclusion=CONCLUSIONS[verdict],
        trend=trend,
        adf=unit_root,
        kpss=level,
        segments=segments,
        rows=chunks.describe(series, pieces),
    )
