"""The routes that fit and name a model."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field

from service.api.analyses.options import Options, Tested, WithRegressors
from service.api.requests import Demand, NamedNumbers
from service.domain.batch import Row
from service.domain.gate import Count, Size, Trend
from service.domain.modelling.diagnosis.diagnose import Diagnosis, diagnose
from service.domain.modelling.fitted import NoiseKind
from service.domain.modelling.fitting.fit import fit
from service.domain.modelling.fitting.reply import Fit
from service.domain.processes.structure import ORDER_COLUMNS, Order
from service.domain.series.preparation import with_future
from service.domain.series.series import Series
from service.errors import Unanswerable, listed

TABLE_HORIZON = 10  # when the forecast table is asked for without a horizon


def _few_differences(order: list[int]) -> list[int]:
    if order[1] > 2:
        raise ValueError("should have d of 0, 1 or 2")
    return order


OrderOption = Annotated[list[Size], Field(min_length=3, max_length=3), AfterValidator(_few_differences)]


def _as_order(option: list[int] | None) -> Order | None:
    return (option[0], option[1], option[2]) if option else None


def _order_columns(result: Fit | Diagnosis) -> Row:
    orders: list[Any] = [*(result.order or [None] * 3), *(result.seasonal_order or [None] * 3)]
    return dict(zip(ORDER_COLUMNS, orders, strict=True))


class WithFutureRegressors(WithRegressors):
    future_regressors: NamedNumbers | None = None
    """Each regressor's values at the steps to forecast. A table gives them as last rows with the response blank."""

    def prepared(self, series: Series) -> Series:
        future = self.future_regressors or {}
        if unknown := future.keys() - series.regressors.keys():
            raise Unanswerable(
                "unknown_column",
                f"There are future values of {listed(sorted(unknown))}, which is not among the regressors.",
                "/future_regressors",
            )
        return super().prepared(with_future(series, future))


class FitModel(WithFutureRegressors):
    """A seasonal ARIMA model with regressors, given or chosen, and its forecasts."""

    LIMITED: ClassVar = {"horizon": "max_horizon", "lags": "max_lags"}

    order: OrderOption | None = None
    """[p, d, q], with d at most 2. If absent, the model is the one that `diagnose` chooses, events and seasons too."""
    seasonal_order: OrderOption | None = None
    """[P, D, Q], at the first whole period. Beside `order`, any other period that is given gets a cycle."""
    trend: Literal[Trend, "drift"] | None = None
    """Without differences, `constant` is a mean and `linear` adds a slope. With one, any but `none` is a drift."""
    noise: NoiseKind | None = None
    """The innovations: independent normal, or GARCH(1,1) with normal or Student's t shocks. If absent, normal, unless
    the model is chosen and the series is weak white noise."""
    horizon: Size = 0
    """Steps to forecast."""
    lags: Count | None = None
    """Lags of the residuals' Ljung-Box test."""
    include_residuals: bool = False
    """Whether to return the residuals."""

    def demands(self) -> Iterator[Demand]:
        yield from super().demands()
        yield "max_fit_order", max([0, *(self.order or ()), *(self.seasonal_order or ())]), "AR or MA terms"

    def _horizon(self, series: Series) -> int:
        """Asking for the forecast table computes it, as far as any regressors are known."""
        if self.horizon or getattr(self, "table", None) != "forecast":
            return self.horizon
        known = min(map(len, series.origin.future_regressors.values()), default=0) - series.origin.overhang
        return min(known, TABLE_HORIZON) if known > 0 else TABLE_HORIZON

    def run(self, series: Series) -> Fit:
        return fit(
            series,
            order=_as_order(self.order),
            seasonal_order=_as_order(self.seasonal_order),
            trend="linear" if self.trend == "drift" else self.trend,
            noise=self.noise,
            horizon=self._horizon(series),
            include_residuals=self.include_residuals,
            lags=self.lags,
            alpha=self.alpha,
        )

    @staticmethod
    def headline(result: Fit) -> Row:
        return _order_columns(result) | {f"estimate_{row.name}": row.estimate for row in result.rows}


class Diagnose(Tested):
    """What kind of process is this?"""

    def run(self, series: Series) -> Diagnosis:
        return diagnose(series, self.alpha)

    @staticmethod
    def headline(result: Diagnosis) -> Row:
        return _order_columns(result)


ANALYSES: dict[str, type[Options]] = {
    "fit": FitModel,
    "diagnose": Diagnose,
}
