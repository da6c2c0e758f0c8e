"""The result that every test gives, and p-values that keep their logarithm in the far tail."""

import math
from typing import Literal, NamedTuple

from scipy.special import cython_special

from service.domain.results import result

Kind = Literal["exact", "asymptotic", "at_most", "at_least"]
LOG_10 = math.log(10)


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
        sign = "<=" if self.kind == "at_most" else ">=" if self.kind == "at_least" else "="
        return f"p {sign} {self.value:.2g}"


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
    """Whether the p-value is exact, holds for long series, or is a bound."""
    alpha: float
    """The significance level."""
    reject: bool | None
    """Whether the p-value is below `alpha`. Null only between the Durbin-Watson bounds."""
    null_hypothesis: str
    """What the test assumes."""
    conclusion: str
    """The outcome in one plain sentence."""


@result
class ChiSquaredTest(HypothesisTest):
    """A test over several lags whose statistic is chi-squared under the null hypothesis."""

    df: int
    """Degrees of freedom."""
    lags: int
    """Lags tested."""


Outcome = tuple[float, float, float, Kind, float, bool | None, str, str]


def outcome(statistic: float, p: PValue, alpha: float, null: str, finding: str, caveat: str = "") -> Outcome:
    """The fields of a `HypothesisTest`, in order. `finding` completes "There is evidence of …"."""
    reject = p.value < alpha
    evidence = "evidence" if reject else "not enough evidence"
    conclusion = f"There is {evidence} of {finding} ({p}){caveat}."
    return statistic, p.value, p.log10, p.kind, alpha, reject, null, conclusion


def chi_squared_p(statistic: float, df: int) -> PValue:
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


def normal_quantile(alpha: float) -> float:
    """The two-sided critical value."""
    return -float(cython_special.ndtri(alpha / 2))
