"""Ranges of time, against Python's datetime."""

import contextlib
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.errors import Unanswerable
from service.sources.window import Window, window_of


def at(text):
    return round(1000 * datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


NOW = at("2024-03-31T15:20:45")  # a Sunday


def window(length=None, start=None, end=None, step=None):
    return window_of(length, start, end, step, NOW / 1000 + 0.7)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("now-6h", "2024-03-31T09:20:45"),
        ("now-1d 2h", "2024-03-30T17:20:45"),  # now-1d+2h, from a query string
        ("now-1M", "2024-02-29T15:20:45"),
        ("now-1y", "2023-03-31T15:20:45"),
        ("now/d", "2024-03-31"),
        ("now/w", "2024-03-25"),
        ("now-1M/M", "2024-02-01"),
        ("1711800000", "2024-03-30T12:00"),
        (1711800000.5, "2024-03-30T12:00:00.5"),
        ("1711800000254", "2024-03-30T12:00:00.254"),
        ("2024-03-30T12:00:00.254Z", "2024-03-30T12:00:00.254"),
        ("2024-03-30T12:00:00 02:00", "2024-03-30T10:00"),
    ],
)
def test_times_as_grafana_writes_them(written, meant):
    assert window(start=written).start == at(meant)


def test_an_end_is_rounded_up_and_is_never_in_the_future():
    assert window(end="now-1d/d").end == at("2024-03-30T23:59:59.999")
    assert window(end="now/d").end == window().end == NOW


@pytest.mark.parametrize(("length", "minutes"), [(None, 1), ("1h", 1), ("7d", 5), ("30d", 30), ("10y", 1440)])
def test_the_default_step_follows_the_range(length, minutes):
    assert window(length).step == minutes * 60_000


def test_a_range_may_run_on_from_start():
    assert window("1h", start="2024-01-01", step="10m") == Window(at("2024-01-01"), 600_000, 7)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"start": "${__from}"}, "__timeFrom"),
        ({"start": "now+1h"}, "in the past"),
        ({"start": "now-"}, "now-6h"),
        ({"start": "yesterday"}, "not a time"),
        ({"start": "now-9000y"}, "1970"),
        ({"start": -1e300}, "1970"),
        ({"length": "1h", "start": "now-2h", "end": "now"}, "two of them"),
        ({"length": "1h", "step": "2h"}, "longer than the range"),
        ({"length": "1y", "step": "1mo"}, "fixed length"),
        ({"step": "0.0001"}, "millisecond"),
    ],
)
def test_refusals_name_the_cause(options, said):
    with pytest.raises(Unanswerable, match=said):
        window(**options)


AMOUNTS = st.from_regex(r"[0-9]{1,9}(\.[0-9]{1,7})?(ms|s|m|h|d|w|M|y|q)?", fullmatch=True)
RELATIVE = st.tuples(st.sampled_from(["now-", "now+", "now-1y-"]), AMOUNTS, st.sampled_from(["", "/w", "/M", "/y"]))
TIMES = st.none() | RELATIVE.map("".join) | AMOUNTS | st.floats(allow_nan=False, allow_infinity=False)


@given(st.none() | AMOUNTS, TIMES, TIMES, st.none() | AMOUNTS)
def test_any_options_give_past_times_or_a_refusal(length, start, end, step):
    with contextlib.suppress(Unanswerable):
        found = window(length, start, end, step)
        assert 0 <= found.start < found.end <= NOW


@given(st.integers(2, 40_000), st.integers(1, 10**6))
def test_parts_hold_each_time_once(points, step):
    def times(one):
        return list(range(one.start, one.end + 1, one.step))

    whole = Window(NOW, step, points)
    assert [time for part in whole.parts() for time in times(part)] == times(whole)
    assert max(part.points for part in whole.parts()) <= 11_000


@pytest.mark.parametrize("start", ["20240101", 2024, "2024-01-01", 1_704_067_200, 1_704_067_200_000])
def test_a_start_means_what_it_does_for_an_array(start):
    assert window_of("1h", start, None, None, 1_800_000_000).start == 1_704_067_200_000
