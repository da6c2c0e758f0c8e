"""What the unit-root tests say of a series."""

from typing import NamedTuple

from service.domain.analyses.unit_roots.unit_root import UnitRootTest, adf, kpss
from service.domain.gate import TrendWithLevel
from service.domain.modelling.attempt import attempt
from service.domain.series.series import Series
from service.errors import Unanswerable

LONGEST_TESTED = 200_000  # the unit-root and volatility tests take at most the latest so many steps
# The p-values beyond which no second opinion is sought. Set by benchmarks/identification.py.
ADF_REVERTS, ADF_WANDERS = 1e-3, 0.6
KPSS_REVERTS, KPSS_WANDERS = 0.05, 0.01
LONG, LONG_ADF_WANDERS = 10_000, 0.05  # from this length ADF has the power for any failure to reject to be clear


def tested_part(series: Series) -> Series:
    return series if len(series.values) <= LONGEST_TESTED else series.take(slice(-LONGEST_TESTED, None))


class UnitRoots(NamedTuple):
    """ADF and KPSS on one series."""

    series: Series
    trend: TrendWithLevel
    alpha: float
    adf: UnitRootTest | Unanswerable
    kpss: UnitRootTest | Unanswerable

    @classmethod
    def of(
        cls, series: Series, trend: TrendWithLevel, alpha: float = 0.05, known: "UnitRoots | None" = None
    ) -> "UnitRoots":
        """Tests that are `known` already serve if they are the same ones."""
        if known and known.series.values is series.values and (known.trend, known.alpha) == (trend, alpha):
            return known
        part = tested_part(series)
        return cls(
            series, trend, alpha, attempt(adf, part, trend, None, alpha), attempt(kpss, part, trend, None, alpha)
        )

    @property
    def verdict(self) -> bool | None:
        """Whether there is a unit root, where the tests leave no doubt."""
        if isinstance(self.adf, Unanswerable) or isinstance(self.kpss, Unanswerable):
            return None
        if self.adf.p_value < ADF_REVERTS and self.kpss.p_value > KPSS_REVERTS:
            return False
        wanders = ADF_WANDERS if self.series.n < LONG else LONG_ADF_WANDERS
        if self.adf.p_value > wanders and self.kpss.p_value < KPSS_WANDERS:
            return True
        return None
