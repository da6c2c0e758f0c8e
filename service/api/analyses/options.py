"""What every analysis declares."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from pydantic import Field

from service.api.requests import Companions, Demand, SeriesOptions
from service.domain.batch import Row
from service.domain.gate import Alpha
from service.domain.numerics.kernels import Floats
from service.domain.results import Analysis
from service.domain.series.preparation import prepare
from service.domain.series.series import Series


class Options(SeriesOptions):
    """An analysis: its options, and the domain function that they go to."""

    # Up to this many values, with at most 50 lags, the work is certain to take under about 2 ms, and so may run on
    # the event loop. Anything that iterates until it converges has no such bound.
    BRIEF_VALUES: ClassVar[int] = 0
    # The most working memory for each value of the series and its companions.
    BYTES_A_VALUE: ClassVar[int] = 200
    # The options of the example in /docs. Series for `regressors` and `other` are supplied.
    EXAMPLE: ClassVar[Mapping[str, Any]] = {}

    @abstractmethod
    def run(self, series: Series) -> Analysis: ...

    def brief_values(self) -> int:
        """`BRIEF_VALUES`, for these options."""
        return self.BRIEF_VALUES

    def companions(self) -> Mapping[str, Floats] | Sequence[str]:
        """What is read beside the series, into its `regressors`: values by name, or the names of columns."""
        return ()

    def prepared(self, series: Series) -> Series:
        """The series as `run` takes it: with its gaps treated and its transforms applied."""
        return prepare(series, tuple(self.transform), self.missing, self.transforms_companions())

    def rows(self) -> int:
        """Roughly how many rows the reply has."""
        return sum(getattr(self, option) or 0 for option in self.LIMITED)

    @staticmethod
    def headline(result: Any) -> Row:
        """What a batch's row shows of a result's tables."""
        return {}

    @staticmethod
    def rank(row: Row) -> tuple[float, ...]:
        """What a batch's rows are sorted by, lowest first. With nothing, they stay in the order that was sent."""
        return ()


class Tested(Options):
    alpha: Alpha = 0.05
    """The significance level."""


class WithRegressors(Tested):
    regressors: Companions = Field(default=[])
    """Values by name, each as long as `series`; or the names of a table's columns."""
    transform_regressors: bool = False
    """Whether `transform` applies to the regressors as well as the response."""

    def demands(self) -> Iterator[Demand]:
        yield from super().demands()
        yield "max_regressors", len(self.regressors), "regressors"

    def companions(self) -> Mapping[str, Floats] | Sequence[str]:
        return self.regressors

    def transforms_companions(self) -> bool:
        return self.transform_regressors
