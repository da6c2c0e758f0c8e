"""The tests behind a diagnosis, a row each."""

from service.domain.analyses.portmanteau import Portmanteau, ljung_box
from service.domain.analyses.significance import HypothesisTest, Kind, outcome
from service.domain.modelling.attempt import attempt
from service.domain.modelling.diagnosis.stages import Stages
from service.domain.results import result
from service.errors import Unanswerable

NO_MODEL = "No model was fitted, so there are no residuals to test."
TestOrReason = HypothesisTest | Unanswerable | str  # a test, or the reason that there is none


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


def _row(name: str, test: TestOrReason, alpha: float) -> Evidence:
    if not isinstance(test, HypothesisTest):
        return Evidence(name, None, None, None, None, alpha, None, None, str(test))
    p = test.p_value, test.log10_p_value, test.p_value_kind
    return Evidence(name, test.statistic, *p, alpha, test.reject, test.null_hypothesis, test.conclusion)


def _seasonality(stages: Stages) -> TestOrReason:
    if not (seasons := stages.decomposition.seasons):
        return "No period stood out to be tested."
    season = max(seasons, key=lambda season: season.share)
    null, finding = "No pattern repeats at a fixed period.", f"a season of {season.period:.5g} steps"
    return HypothesisTest(*outcome(season.statistic, season.p, stages.alpha, null, finding))


def _robust(test: TestOrReason) -> TestOrReason:
    return test.robust if isinstance(test, Portmanteau) else test


def evidence(stages: Stages) -> tuple[Evidence, ...]:
    alpha, checked = stages.alpha, stages.check
    raw = attempt(ljung_box, stages.sent, None, 0, "ljung_box", alpha)
    left = checked.residual_test if checked else NO_MODEL
    tests: dict[str, TestOrReason] = {
        "ljung_box": raw,
        "robust_ljung_box": _robust(raw),
        "adf": stages.unit_roots.adf,
        "kpss": stages.unit_roots.kpss,
        "seasonality": _seasonality(stages),
        "residual_ljung_box": left,
        "residual_robust_ljung_box": _robust(left),
        "arch_lm": checked.arch_lm if checked else NO_MODEL,
        "volatility_clustering": checked.clustering if checked else NO_MODEL,
    }
    return tuple(_row(name, test, alpha) for name, test in tests.items())
