import math
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

from service.domain.gate import Alpha, Count, Finite, Size, Trend, gate
from service.domain.series.preparation import transformed
from service.domain.series.series import Series
from service.errors import Unanswerable


@gate
def options(
    data: object,
    lags: Count | None = None,
    order: tuple[Size, Size] = (0, 0),
    trend: Trend = "none",
    *,
    alpha: Alpha = 0.05,
    threshold: Finite = 0,
):
    return data


@pytest.mark.parametrize(
    "given",
    [
        *({"lags": lags} for lags in (0, -1, 2.5, True, "3", 10**13)),
        *({"alpha": alpha} for alpha in (0, 1, math.nan, None)),
        {"order": (1, -1)},
        {"trend": "cubic"},
        {"threshold": math.inf},
    ],
    ids=str,
)
def test_nonsense_is_refused_by_name(given):
    (name,) = given
    with pytest.raises(Unanswerable, match=f"^{name} should"):
        options(None, **given)


def test_arguments_by_position_are_checked():
    with pytest.raises(Unanswerable, match="lags should be greater than or equal to 1"):
        options(None, 0)


def test_sense_passes_as_python_or_numpy_numbers():
    assert options("data", np.int64(3), (1, 0), "linear", alpha=np.float64(0.1), threshold=2) == "data"


def test_results_cannot_be_changed():
    series = Series(np.arange(20.0) % 7, labels={"job": "api"})
    found = transformed(series)
    with pytest.raises(FrozenInstanceError):
        found.data.n = 0
    with pytest.raises(TypeError):
        found.data.labels["job"] = "web"
    with pytest.raises(ValueError, match="read-only"):
        found.series[0] = 1
