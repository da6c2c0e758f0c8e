"""The routes that compare series."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from service.api.analyses.options import Options, Tested, WithRegressors
from service.api.requests import Companion, Companions
from service.domain.analyses.pairs import ccf, cointegration
from service.domain.analyses.pairs.overlap import shared_times
from service.domain.batch import Row
from service.domain.gate import Count, Size, Trend
from service.domain.numerics.kernels import Floats
from service.domain.series.preparation import prepare
from service.domain.series.series import Series


class Ccf(Tested):
    """Does one series lead another?"""

    LIMITED: ClassVar = {"lags": "max_lags", "granger_lags": "max_regression_lags"}

    other: Companion
    """The second series: its values, as long as `series`, or a table's column. `transform` applies to it too."""
    lags: Count | None = None
    """The last lag in each direction; if absent 10 log10(n/2), and at most n/4."""
    prewhiten: bool = True
    """Whether to take out each series' own trend, seasons and memory first. False gives R's and statsmodels' values."""
    granger_lags: Count | None = None
    """Lags of the Granger tests; if absent min(10, n/10, `lags`), and they run on the fully prewhitened series."""

    def companions(self) -> Mapping[str, Floats] | Sequence[str]:
        return [self.other] if isinstance(self.other, str) else {ccf.UNNAMED: self.other}

    def transforms_companions(self) -> bool:
        return True

    def prepared(self, series: Series) -> Series:
        shared_times(series)
        return prepare(series, self.transform, self.missing, self.transforms_companions(), whole_rows=False)

    def rows(self) -> int:
        return 2 * (self.lags or 0)

    def run(self, series: Series) -> ccf.Ccf:
        return ccf.ccf(series, self.lags, self.prewhiten, self.granger_lags, self.alpha)


class Cointegration(WithRegressors):
    """Do wandering series move together in the long run?"""

    LIMITED: ClassVar = {"lags": "max_regression_lags"}

    regressors: Companions
    """The other series: values by name, each as long as `series`; or the names of a table's columns."""
    transform_regressors: bool = True
    """Whether `transform` applies to the other series too."""
    trend: Trend = "constant"
    """The deterministic terms of the long-run relation: an intercept, an intercept and t = 1, 2, …, or neither."""
    lags: Size | None = None
    """Lagged differences in both tests; if absent, each chooses its own."""

    def prepared(self, series: Series) -> Series:
        shared_times(series)
        return super().prepared(series)

    def run(self, series: Series) -> cointegration.Cointegration:
        return cointegration.cointegration(series, self.trend, self.lags, self.alpha)

    @staticmethod
    def headline(result: cointegration.Cointegration) -> Row:
        return {f"estimate_{row.name}": row.estimate for row in result.coefficients}


ANALYSES: dict[str, type[Options]] = {"ccf": Ccf, "cointegration": Cointegration}
