"""What kind of process is this? The answer, the model, the evidence and a summary."""

from service.domain.analyses.portmanteau import Portmanteau, ljung_box
from service.domain.analyses.significance import HypothesisTest, Kind, PValue, outcome
from service.domain.analyses.volatility import Volatility
from service.domain.modelling.diagnosis.findings import SHORTEST, Findings, Process
from service.domain.modelling.diagnosis.investigation import LONGEST_TESTED, investigate, latest
from service.domain.modelling.diagnosis.remarks import event_notes
from service.domain.modelling.diagnosis.summary import headline, next_transforms, summarise
from service.domain.modelling.fit import Order, choice_notes
from service.domain.modelling.selection import attempt
from service.domain.processes.model import Model
from service.domain.results import Analysis, Note, result
from service.domain.series.series import Series
from service.errors import Unanswerable


@result
class Evidence:
    """One test, with the fields of a test result. If it could not run they are null, and `conclusion` says why."""

    test: str
    """Which test: `ljung_box`, `robust_ljung_box`, `adf`, `kpss`, `seasonality`, `residual_ljung_box`,
    `residual_robust_ljung_box`, `arch_lm` or `volatility_clustering`. The last four are on the model's residuals."""
    statistic: float | None
    """The test statistic."""
    p_value: float | None
    """Its p-value; 0 where that underflows."""
    log10_p_value: float | None
    """The base-10 logarithm of the p-value."""
    p_value_kind: Kind | None
    """Whether the p-value is exact, holds for long series, or is a bound."""
    alpha: float
    """The significance level."""
    reject: bool | None
    """Whether the p-value is below `alpha`."""
    null_hypothesis: str | None
    """What the test assumes."""
    conclusion: str
    """The outcome in one plain sentence, or the reason that there is none."""


@result
class Diagnosis(Analysis):
    """The kind of process behind a series."""

    process: Process
    """The kind of process; `unclear` where the evidence is thin, the series changes, or no model passes its checks."""
    headline: str
    """The verdict in a few words, for a title."""
    summary: str
    """What was found and what to do next, in a few plain sentences."""
    name: str | None
    """What a textbook calls the model."""
    order: Order | None
    """The model's p, d and q."""
    model: Model | None
    """The fitted model, as `simulate` and `theory` take it. For an unclear process it is the nearest, if any is near;
    for a seasonal one it is null."""
    seasonal_period: int | None
    """The length of the season in steps."""
    suggested_transform: tuple[str, ...]
    """The `transform` that should leave a stationary series, with those already applied; empty if none is needed."""
    alpha: float
    """The significance level of the tests."""
    rows: list[Evidence]
    """The evidence, a test a row."""


def _row(name: str, test: HypothesisTest | Unanswerable, alpha: float) -> Evidence:
    if isinstance(test, Unanswerable):
        return Evidence(name, None, None, None, None, alpha, None, None, test.detail)
    p = test.p_value, test.log10_p_value, test.p_value_kind
    return Evidence(name, test.statistic, *p, alpha, test.reject, test.null_hypothesis, test.conclusion)


def _seasonality(found: Findings) -> HypothesisTest | Unanswerable:
    if not (season := found.season):
        searched = found.series.n >= SHORTEST and found.doubt != "line"
        return Unanswerable("no_season", "No period stood out to be tested." if searched else "No season was sought.")
    null, finding = "The series is a trend and a short autoregression.", f"a season of {season.period} steps"
    return HypothesisTest(*outcome(season.statistic, season.p, found.alpha, null, finding))


def _arch_lm(found: Findings) -> HypothesisTest | Unanswerable:
    if not isinstance(found.volatility, Volatility):
        return found.volatility
    test = found.volatility.arch_lm
    p, finding = PValue(test.p_value, test.log10_p_value), f"ARCH effects up to lag {test.lags}"
    return HypothesisTest(*outcome(test.statistic, p, found.alpha, test.null_hypothesis, finding))


def _evidence(found: Findings) -> list[Evidence]:
    raw, left = attempt(ljung_box, found.series, None, 0, "ljung_box", found.alpha), found.residual_test
    tests: dict[str, HypothesisTest | Unanswerable] = {
        "ljung_box": raw,
        "robust_ljung_box": raw.robust if isinstance(raw, Portmanteau) else raw,
        "adf": found.unit_roots.adf,
        "kpss": found.unit_roots.kpss,
        "seasonality": _seasonality(found),
        "residual_ljung_box": left,
        "residual_robust_ljung_box": left.robust if isinstance(left, Portmanteau) else left,
        "arch_lm": _arch_lm(found),
        "volatility_clustering": found.clustering,
    }
    return [_row(name, test, found.alpha) for name, test in tests.items()]


def _notes(found: Findings) -> list[Note]:
    series, notes = found.series, choice_notes(found.choice) if found.choice and found.estimate else []
    notes += event_notes(found)
    if found.original.gaps:
        notes.append(Note("gaps_closed", "ADF and KPSS take the values on either side of a gap as neighbours."))
    if latest(series) is not series:
        message = f"The ADF, KPSS and volatility rows are from the last {LONGEST_TESTED:,} steps."
        notes.append(Note("tests_on_part", message))
    return notes


def diagnose(series: Series, alpha: float = 0.05) -> Diagnosis:
    """Look for a season, one-off events and lasting changes; then choose an ARIMA model and check its residuals."""
    series = series.trimmed()
    found, model, order = investigate(series, alpha), None, None
    if found.choice and found.estimate and found.doubt != "deterministic":
        model, order = found.choice.specification.model(found.estimate), found.estimate.order
    return Diagnosis(
        series.data,
        (*series.notes, *_notes(found)),
        found.process,
        headline(found, model),
        summarise(found, model),
        model.name if model else None,
        order,
        model,
        found.season.period if found.season else None,
        next_transforms(found),
        alpha,
        _evidence(found),
    )
