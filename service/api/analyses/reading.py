"""The route that shows a series as it was read."""

from service.api.analyses.options import Options
from service.domain.series.series import Series
from service.domain.series.transforms import Transformed, transformed


class Transform(Options):
    """The series as it was read, after its transforms."""

    def run(self, series: Series) -> Transformed:
        return transformed(series)

    def seconds(self, n: int) -> float:
        return n * 1.5e-7


ANALYSES: dict[str, type[Options]] = {
    "transform": Transform,
}
