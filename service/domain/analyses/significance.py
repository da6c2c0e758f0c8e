"""The result that every test gives, and p-values that keep their logarithm in the far tail."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import cython_special

from service.domain.results import result

Kind = Literal["exact", "asymptotic", "at_most", "at_least"]
SIGNS: dict[Kind, str] = {"exact": "=", "asymptotic": "=", "at_most": "<=", "at_least": ">="}
LOG_10 = math.log(10)
CHANGING_VARIANCE = 1.1  # how far the variance of lagged products must exceed what constant variance gives them


class PValue(NamedTuple):
    value: float
    log10: float
    kind: Kind = "asymptotic"

    @classmethod
    def from_log(cls, log: float, kind: Kind = "asymptotic") -> "PValue":
        """From a natural logarithm."""
        log = min(log, 0.0)
        return cls(math.exp(log), log / LOG_10, kind)

    def __str__(self) -> str:
        if self.value < 1e-300:
            return "p < 1e-300"
        return f"p {SIGNS[self.kind]} {self.value:.2g}"


@result
class HypothesisTest:
    """The outcome of a test."""

    statistic: float
    """The test statistic."""
    p_value: float
    """The chance of a statistic at least this extreme if the null hypothesis holds; 0 where it underflows."""
    log10_p_value: float
    """The base-10 logarithm of the p-value, finite where `p_value` underflows."""
    p_value_kind: Kind
    """Whether the p-value is exact, is an approximation that improves with the length, or is a bound."""
    alpha: float
    """The significance level."""
    reject: bool | None
    """Whether the p-value is below `alpha`. Null only between the Durbin-Watson bounds."""
    null_hypothesis: str
    """What the test assumes."""
    conclusion: str
    """The outcome in one plain sentence."""

    @property
    def p(self) -> PValue:
        return PValue(self.p_value, self.log10_p_value, self.p_value_kind)


@result
class ChiSquaredTest(HypothesisTest):
    """A test over several lags whose statistic is chi-squared under the null hypothesis."""

    df: int
    """Degrees of freedom."""
    lags: int
    """Lags tested."""


@result
class ClassicalTest(HypothesisTest):
    """A test that assumes a constant variance, beside one that does not."""

    robust: HypothesisTest
    """The same question, by a test that stays valid under changing variance."""


class Outcome(NamedTuple):
    """The fields of a `HypothesisTest`, in order."""

    statistic: float
    p_value: float
    log10_p_value: float
    p_value_kind: Kind
    alpha: float
    reject: bool | None
    null_hypothesis: str
    conclusion: str


def outcome(statistic: float, p: PValue, alpha: float, null: str, finding: str, caveat: str = "") -> Outcome:
    """`finding` completes "There is evidence of …", and `caveat` follows the p-value."""
    reject = p.value < alpha
    evidence = "evidence" if reject else "not enough evidence"
    conclusion = f"There is {evidence} of {finding} ({p}){caveat}."
    return Outcome(statistic, p.value, p.log10, p.kind, alpha, reject, null, conclusion)


def robust_outcome(statistic: float, p: PValue, alpha: float, null: str, finding: str) -> Outcome:
    return outcome(statistic, p, alpha, null, finding, ", allowing for changing variance")


def caveat(p: PValue, robust: HypothesisTest, inflation: float, *other_doubts: str) -> str:
    """What must follow a classical test's rejection, so that it claims nothing that changing variance explains.

    `inflation` is the variance of the lagged products over what a constant variance would give them.
    """
    if p.value >= robust.alpha:
        return ""
    doubts = list(other_doubts)
    if not robust.reject:
        cause = "changing variance explains it, as " if inflation > CHANGING_VARIANCE else ""
        doubts.insert(0, f"{cause}the robust test does not reject")
    return ", but " + ", and ".join(doubts) if doubts else ""


def chi_squared_p(statistic: float, df: float) -> PValue:
    """The upper tail of the chi-squared distribution."""
    p = cython_special.chdtrc(float(df), statistic)
    if p > 1e-290:
        return PValue(p, math.log10(p))
    # Legendre's continued fraction for the incomplete gamma function; this far out it settles in a few terms.
    a, x = df / 2, statistic / 2
    tail = 0.0
    for k in range(40, 0, -1):
        tail = k * (a - k) / (x + 2 * k + 1 - a + tail)
    return PValue.from_log(a * math.log(x) - x - math.lgamma(a) - math.log(x + 1 - a + tail))


def f_p(statistic: float, df: int, residual_df: int) -> PValue:
    """The upper tail of the F distribution."""
    p = cython_special.fdtrc(float(df), float(residual_df), statistic)
    if p > 1e-290:
        return PValue(p, math.log10(p))
    # The incomplete beta function as a finite or alternating series in 1/F, whose terms fall quickly this far out.
    a, b, ratio = residual_df / 2, df / 2, residual_df / (df * statistic)
    k = np.arange(1, 200)
    series = 1 + np.cumprod((b - k) / (a + k) * ratio).sum()
    front = -a * math.log1p(1 / ratio) - (b - 1) * math.log1p(ratio) - math.log(a) - cython_special.betaln(a, b)
    return PValue.from_log(front + math.log(series))


def normal_quantile(alpha: float) -> float:
    """The two-sided critical value."""
    return -float(cython_special.ndtri(alpha / 2))
