"""That marks and ticks land where the numbers say, and that thinning loses no spike or gap."""

import io
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor

from service.domain.analyses.acf import acf
from service.domain.analyses.regression import regression
from service.domain.processes.model import Initial, Model
from service.domain.processes.simulation import Shock, simulate
from service.domain.series.preparation import transformed
from service.domain.series.series import Series
from service.render import plots
from service.render.plots.drawing.scales import Scale, date_ticks, limits, number_ticks
from service.render.plots.drawing.style import THEMES
from service.render.plots.marks import envelope
from service.render.plots.models import simulation_sheet

FINITE = st.floats(allow_nan=False, allow_infinity=False)


def inked(values):
    """Where a plot of the values has the data's colour, by row and column."""
    series = Series(values)
    pixels = np.asarray(Image.open(io.BytesIO(plots.draw(transformed(series), series, "png", None, None, "light"))))
    blue = np.array(ImageColor.getrgb(THEMES["light"]["data"]))
    return pixels[:, :, 2].astype(int) - pixels[:, :, 0] > (blue[2] - blue[0]) / 3


def test_a_million_points_keep_one_spike_and_a_gap():
    values = np.random.default_rng(0).uniform(-1, 1, 1_000_000)
    values[250_000], values[700_000:720_000] = 20, np.nan
    ink = inked(values)
    columns = np.flatnonzero(ink.any(axis=0))
    left, width = columns[0], columns[-1] - columns[0]
    spike = np.flatnonzero(ink[: len(ink) // 2].any(axis=0))
    assert (spike - left) / width == pytest.approx(0.25, abs=0.004)
    gap = np.setdiff1d(np.arange(left, left + width), columns)
    assert (gap[[0, -1]] - left) / width == pytest.approx([0.70, 0.72], abs=0.004)


def test_a_value_between_two_gaps_is_seen():
    values = np.full(401, np.nan)
    values[[0, 200, 400]] = 1, 3, 2
    assert (np.diff(np.flatnonzero(inked(values).any(axis=0))) > 100).sum() == 2


def test_the_envelope_follows_a_line_across_empty_strips():
    x, y = np.array([0.0, 0.1, 0.2, 4.0]), np.array([0.0, 9.0, 0.2, 4.0])
    _, lower, upper = envelope(x, y, y, 4)
    assert (lower, upper) == (pytest.approx([0, 1, 2, 3]), pytest.approx([9, 2, 3, 4]))


@pytest.mark.parametrize("width", [900, 1300, 10_000])
def test_an_svg_stays_small(width):
    values = np.random.default_rng(0).uniform(size=200_000)
    gappy = Series(np.where(np.arange(200_000) // 170 % 2, np.nan, values))
    results = [
        (regression(Series(values)), Series(values)),
        (regression(gappy), gappy),
        (acf(Series(values), 10_000), Series(values)),
        (simulate(Model(), 10, 100_000, seed=0), None),
        (simulate(Model(), 2400, 40, seed=0, shocks=[Shock(t=t, size=1) for t in range(1, 2400)]), None),
        (simulate(Model(), 1200, 40, seed=0), None),
    ]
    assert max(len(plots.draw(result, series, "svg", width, 800, "light")) for result, series in results) < 500_000


@pytest.mark.parametrize("n", [50, 5000])
def test_the_band_of_a_random_walk_is_its_closed_form(n):
    start = Initial(at="before", values=[10], sd=2)
    band = simulation_sheet(simulate(Model(d=1, drift=0.5, sigma=3), n, seed=0, initial=start)).rows[0][0].marks[0]
    t = np.arange(1, n + 1)
    reach = 2 * np.sqrt(4 + 9 * t)
    assert (band.y, band.upper) == (pytest.approx(10 + t / 2 - reach), pytest.approx(10 + t / 2 + reach))


@pytest.mark.parametrize(
    ("low", "high", "labels", "note"),
    [
        (-0.05, 0.31, ["0", "0.1", "0.2", "0.3"], ""),
        (1990, 2021, ["1990", "2000", "2010", "2020"], ""),
        (1, 35_000, ["10,000", "20,000", "30,000"], ""),
        (0.9e300, 3.1e300, ["1e300", "2e300", "3e300"], ""),
        (1e9 - 0.5, 1e9 + 2.5, ["0", "1", "2"], "relative to 1,000,000,000"),
    ],
)
def test_number_labels(low, high, labels, note):
    assert number_ticks(low, high, 4)[1:] == (labels, note)


@given(FINITE, FINITE)
def test_any_range_has_distinct_labels_in_order(one, other):
    low, high = limits(min(one, other), max(one, other), 0.07)
    ticks = number_ticks(low, high, 6)
    assert 2 <= len(set(ticks.labels)) == len(ticks.labels) <= 7
    assert all(0 <= left <= right <= 100 for left, right in pairwise(Scale(low, high, 0, 100)(ticks.values)))


@pytest.mark.parametrize(
    ("start", "end", "labels", "first"),
    [
        ("0001-01-01", "9999-12-31", ["5000"], "5000-01-01"),
        ("1947-03-01", "2020-01-01", ["1960", "1980", "2000", "2020"], "1960-01-01"),
        ("2020-11-15", "2021-10-01", ["Jan 2021", "Apr 2021", "Jul 2021", "Oct 2021"], "2021-01-01"),
        ("2024-01-02", "2024-01-25", ["8 Jan", "15 Jan", "22 Jan"], "2024-01-08"),
        ("2024-02-28T17:00", "2024-02-29T13:00", ["18:00", "29 Feb", "06:00", "12:00"], "2024-02-28T18:00"),
    ],
)
def test_date_ticks_fall_on_the_calendar(start, end, labels, first):
    origin = np.datetime64(start, "us")
    ticks = date_ticks(origin, 0, float((np.datetime64(end) - origin).astype(int)), 4)
    assert ticks.labels == labels
    assert origin + np.timedelta64(int(ticks.values[0]), "us") == np.datetime64(first)
