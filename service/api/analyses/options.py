"""What every analysis declares."""

from abc import abstractmethod
from typing import Any

from service.api.requests import Alpha, SeriesOptions
from service.domain.batch import Row
from service.domain.results import Analysis
from service.domain.series.series import Series


class Options(SeriesOptions):
    """An analysis: its options, the domain function that they go to, and what that costs."""

    @abstractmethod
    def run(self, series: Series) -> Analysis: ...

    @abstractmethod
    def seconds(self, n: int) -> float:
        """A rough processor time for n values, which decides where the work runs and whether it may."""

    def rows(self) -> int:
        """Roughly how many rows the reply has."""
        return sum(getattr(self, option) or 0 for option in self.LIMITED)

    @staticmethod
    def headline(result: Any) -> Row:
        """What a batch's row shows of a result's tables."""
        return {}


class Tested(Options):
    alpha: Alpha = 0.05
    """The significance level."""
