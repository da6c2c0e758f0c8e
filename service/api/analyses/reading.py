"""The route that shows a series as it was read."""

from typing import ClassVar

from service.api.analyses.options import Options
from service.domain.series.preparation import Transformed, transformed
from service.domain.series.series import Series


class Transform(Options):
    """The series as it was read, after its transforms."""

    BRIEF_VALUES: ClassVar = 10_000

    def run(self, series: Series) -> Transformed:
        return transformed(series)


ANALYSES: dict[str, type[Options]] = {
    "transform": Transform,
}
