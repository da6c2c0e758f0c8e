import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from service.domain.analyses.acf import acf
from service.domain.series.preparation import prepare
from service.domain.series.series import Series
from service.domain.series.timeline import Step
from service.domain.series.timing import with_times
from service.domain.series.transforms import apply
from service.errors import Unanswerable
from tests.series import every_step

PANDAS = {
    "log": np.log,
    "diff": lambda s: s.diff()[1:],
    "diff:3": lambda s: s.diff(3)[3:],
    "pct_change": lambda s: (s / s.shift() - 1)[1:],
    "center": lambda s: s - s.mean(),
    "standardize": lambda s: (s - s.mean()) / s.std(),
    "abs": abs,
    "square": np.square,
    "detrend": lambda s: s - np.polyval(np.polyfit(s.dropna().index, s.dropna(), 1), s.index),
    "rolling_sum:1": lambda s: s,
    "rolling_sum:4": lambda s: s.rolling(4).sum()[3:],
}


@pytest.mark.parametrize("step", PANDAS)
@given(st.lists(st.floats(0.1, 100) | st.just(np.nan), max_size=20))
def test_transforms_match_pandas(step, tail):
    values = np.array([1.0, 5, 2, 8, *tail])
    assert_allclose(apply(Series(values), step).values, PANDAS[step](pd.Series(values)), rtol=1e-9, atol=1e-11)


def test_overlapping_sums_of_noise_are_ma1():
    noise = Series(np.random.default_rng(0).standard_normal(100_000))
    assert [row.acf for row in acf(prepare(noise, ["rolling_sum:2"]), 2).rows] == pytest.approx([0.5, 0], abs=0.01)


def test_ends_are_trimmed_and_gaps_treated_as_asked():
    series = Series(
        np.array([np.nan, 1, 2, np.nan, 4, 7, np.nan]), every_step(np.arange(2000, 2007), Step(1, "number"))
    )
    kept, dropped = prepare(series, ["diff"]), prepare(series, ["diff"], "drop")
    assert_allclose(kept.values, [1, np.nan, np.nan, 3])
    assert (kept.data.start, kept.data.end, kept.data.n, kept.data.n_missing) == (2002, 2005, 2, 2)
    assert_allclose(dropped.values, [1, 2, 3])
    with pytest.raises(Unanswerable, match="time 2003"):
        prepare(series, missing="error")


@pytest.mark.parametrize(
    ("values", "step", "code"),
    [
        ([1, 0, 2], "log", "not_positive"),
        ([1, 0, 2], "pct_change", "division_by_zero"),
        ([1, 2], "diff:2", "too_short"),
        ([1e200, 1], "square", "out_of_range"),
        ([1, np.nan, 2], "diff", "no_values"),
    ],
)
def test_a_transform_that_cannot_be_applied(values, step, code):
    with pytest.raises(Unanswerable) as caught:
        prepare(Series(np.array(values, float)), [step])
    assert caught.value.code == code


@pytest.mark.parametrize(
    ("last", "step", "expected"),
    [
        (["2023-11-30", "2023-12-31"], Step(1, "month"), ["2024-01-31", "2024-02-29"]),
        (["2023-07-01", "2023-10-01"], Step(3, "month"), ["2024-01-01", "2024-04-01"]),
        (["2024-01-04", "2024-01-05"], Step(1, "trading_day"), ["2024-01-08", "2024-01-09"]),
        (["2024-01-05T23:59:00"], Step(30, "second"), ["2024-01-05T23:59:30", "2024-01-06T00:00:00"]),
    ],
)
def test_future_times(last, step, expected):
    future = every_step(np.array(last, "datetime64"), step).future(2)
    assert [future.label(0), future.label(1)] == expected


def test_rate_is_the_increase_a_second_and_allows_for_a_reset():
    counter = with_times(Series(np.array([100.0, 160, 280, 30, 90])), "2024-01-01", "1m")
    assert apply(counter, "rate").values.tolist() == [1, 2, 0.5, 1]
