"""The route that says what happened."""

from typing import ClassVar

from service.api.analyses.options import Options
from service.domain.batch import Row
from service.domain.gate import Alpha
from service.domain.modelling.decomposition.report import Events, events
from service.domain.series.series import Series

OF_THE_WORST = ("kind", "direction", "start", "peak", "end", "value", "expected", "size")


class FindEvents(Options):
    """What happened and when, and is the newest value ordinary?"""

    BYTES_A_VALUE: ClassVar = 300

    alpha: Alpha = 0.05
    """The chance of any event in a series that has none."""

    def run(self, series: Series) -> Events:
        return events(series, self.alpha)

    @staticmethod
    def headline(result: Events) -> Row:
        worst = result.rows[0] if result.rows else None
        return {field: getattr(worst, field, None) for field in OF_THE_WORST}

    @staticmethod
    def rank(row: Row) -> tuple[float, ...]:
        """The discoveries that hold across the batch come first, and within each group the worst events."""
        return 0 if row["adjusted_reject"] else 1, -float(row["score"] or 0), -float(row["count"] or 0)


ANALYSES: dict[str, type[Options]] = {"events": FindEvents}
