"""Where series that are compared have values at the same times."""

import numpy as np
from numpy.typing import NDArray

from service.domain.series.series import Series
from service.errors import Unanswerable, quoted


def shared_times(series: Series) -> NDArray[np.bool_]:
    """Which positions have a value in the series and in each of its companions. There must be some."""
    shared = ~np.isnan(series.values)
    for name, column in series.regressors.items():
        shared &= ~np.isnan(column)
        if series.n and not shared.any():
            raise Unanswerable(
                "no_overlap",
                f"The series never overlap: {quoted(name)} has no value at any time when the rest have. If their "
                "clocks differ, resample them to one step.",
            )
    return shared


def collinear(relation: str) -> Unanswerable:
    return Unanswerable(
        "collinear_series", f"The series are collinear: {relation}, up to rounding, so there is nothing to test."
    )
