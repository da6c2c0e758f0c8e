"""Events are planted in seeded noise, so the answer is what was planted."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.datasets import nile

from benchmarks.events import CLEAN, change_f1, hourly, proportional, traffic, wave
from service.domain.modelling.decomposition.decompose import LONG, decompose
from service.domain.modelling.decomposition.report import event_rows, events
from service.domain.series.series import Series
from service.domain.series.timeline import Timeline
from tests.series import ar, noise

T = np.arange(500.0)


def during(start, length, n=500):
    return (np.arange(n) >= start) & (np.arange(n) < start + length)


def found(series):
    return decompose(series if isinstance(series, Series) else Series(series)).events


def spans(series):
    return sorted((event.kind, event.start, event.stop) for event in found(series))


BACKGROUNDS = {
    "white": noise(),
    "autoregressive": ar(0.7, noise()),
    "walk": noise().cumsum(),
    "trend": noise() + T,
    "curve": noise() + 0.001 * T**2,
    "season": noise() + 10 * wave(500, 24),
    "fractional season": noise() + 10 * wave(500, 17.3),
}


@pytest.mark.parametrize("background", BACKGROUNDS)
@pytest.mark.parametrize(("kind", "length"), [("spike", 1), ("burst", 2), ("burst", 12), ("level_shift", 300)])
def test_an_event_is_found_once_with_its_place_and_size(background, kind, length):
    (event,) = found(BACKGROUNDS[background] - 40 * during(200, length))
    assert (event.kind, event.start, event.stop, event.ongoing) == (kind, 200, 200 + length, length == 300)
    assert event.size == pytest.approx(-40, abs=5)


@pytest.mark.parametrize("background", BACKGROUNDS)
def test_the_backgrounds_alone_have_none(background):
    assert spans(BACKGROUNDS[background]) == []


def test_the_size_of_a_spike_in_a_short_series_is_unbiased():
    sizes = [found(noise(30, seed) + 100 * during(seed % 30, 1, 30))[0].size for seed in range(60)]
    assert np.mean(sizes) == pytest.approx(100, abs=0.4)


def test_the_worst_comes_first_and_hides_no_other():
    values = noise() + 12 * during(50, 1) - 1000 * during(300, 1) + 30 * during(420, 1)
    assert [event.start for event in found(values)] == [300, 420, 50]


def test_a_long_faint_burst_is_one_event():
    (event,) = found(noise(1440) + 3 * during(600, 70, 1440))
    assert (event.kind, event.start, event.stop) == ("burst", pytest.approx(600, abs=3), pytest.approx(670, abs=3))


def test_an_outage_that_ended_is_not_ongoing():
    down, up = sorted(found(noise() - 10 * during(200, 120)), key=lambda event: event.start)
    assert (down.kind, down.start, down.stop, up.kind, up.start) == ("level_shift", 200, 320, "level_shift", 320)
    assert not down.ongoing
    assert not up.ongoing


def test_a_shift_that_takes_a_few_steps_is_one_event():
    (event,) = found(noise() + 10 * np.tanh((T - 250) / 4))
    assert (event.kind, event.start, event.size) == ("level_shift", pytest.approx(250, abs=4), pytest.approx(20, abs=1))


@pytest.mark.parametrize(("background", "slope"), [("white", 0.1), ("walk", 1.5)])
def test_a_trend_break(background, slope):
    (event,) = found(BACKGROUNDS[background] + slope * np.maximum(T - 250, 0))
    assert (event.kind, event.start) == ("trend_break", pytest.approx(250, abs=8))
    assert event.size == pytest.approx(slope, rel=0.15)


def test_a_variance_shift_sets_the_yardstick_on_each_side():
    shift, spike = sorted(found(noise() * (1 + 4 * during(250, 250)) + 12 * during(100, 1)), key=lambda one: -one.start)
    assert (shift.kind, shift.start) == ("variance_shift", pytest.approx(250, abs=8))
    assert shift.size == pytest.approx(5, rel=0.2)
    assert (spike.kind, spike.start) == ("spike", 100)


def test_growth_alone_is_no_break_but_a_change_of_growth_is():
    prices = [np.exp((0.004 + 0.018 * noise(seed=seed)).cumsum()) for seed in range(200)]
    misled = [price for price in prices if {event.kind for event in found(price)} & {"trend_break", "variance_shift"}]
    assert len(misled) <= 0.05 * len(prices)
    peaked = np.exp(0.01 * np.minimum(T, 600 - T) + 0.02 * noise())
    assert any(event.kind == "trend_break" and abs(event.start - 300) < 25 for event in found(peaked))


def test_the_nile_fell_in_1899():
    """Cobb (1978) dates the change; the size is the difference of the two means."""
    flow = nile.load().data["volume"].to_numpy(float, copy=True)
    (event,) = found(flow)
    assert (event.kind, event.start + 1871) == ("level_shift", 1899)
    assert event.size == pytest.approx(flow[28:].mean() - flow[:28].mean(), rel=0.03)


def nightly_job(days, period, jitter=0, missed=None):
    random = np.random.default_rng(1)
    values = 10 + random.normal(size=days * period)
    for day in set(range(days)) - {missed}:
        values[day * period + period // 8 + random.integers(-jitter, jitter + 1)] += random.normal(50, 4)
    return Series(values, given_periods=(period,))


@pytest.mark.parametrize(("days", "period", "jitter"), [(14, 24, 0), (6, 288, 0), (14, 288, 2)])
def test_a_nightly_job_is_normal_and_its_absence_is_not(days, period, jitter):
    assert found(nightly_job(days, period, jitter)) == ()
    (event,) = found(nightly_job(days, period, jitter, missed=4))
    assert event.peak == pytest.approx(4 * period + period // 8, abs=jitter)
    assert event.size < 0


def weeks(count):
    hours = np.arange(168 * count)
    weekend = hours // 24 % 7 > 4
    return 100 + np.where(weekend, 9, 30) * wave(len(hours), 24) - 20 * weekend + 2 * noise(len(hours))


def test_weekends_are_normal_and_a_shift_has_no_echo_in_other_weeks():
    assert spans(hourly(weeks(4))) == []
    (event,) = found(hourly(weeks(4) + 20 * during(400, 999, 672)))
    assert (event.kind, event.start, event.size) == ("level_shift", 400, pytest.approx(20, abs=1))


def test_a_burst_in_one_of_two_cycles_has_no_echo():
    values = 20 * wave(576, 288) + noise(576) + 15 * during(400, 20, 576)
    assert spans(Series(values, given_periods=(288,))) == [("burst", 400, 420)]


def test_counts_and_series_that_are_mostly_zero():
    random = np.random.default_rng(0)
    rare, amounts = random.poisson(0.05, 500) * 1.0, (random.random(500) < 0.05) * random.exponential(100, 500)
    assert spans(rare) == spans(amounts) == []
    assert spans(np.where(T == 200, 50, rare)) == spans(np.where(T == 200, 9000, amounts)) == [("spike", 200, 201)]
    assert spans(1.0 - during(200, 3)) == [("burst", 200, 203)]


def test_a_stuck_value_is_a_flat_line_but_a_usual_ceiling_is_not():
    assert spans(np.where(during(200, 30), 0.3, noise())) == [("flatline", 200, 230)]
    assert spans(np.minimum(97 + ar(0.9, noise()), 100)) == []
    assert spans(hourly(np.where(np.arange(504) // 24 % 7 > 4, 0, 50 + noise(504)))) == []


def test_gaps_are_reported_last_and_a_walk_may_move_during_one():
    values = np.where(during(200, 50), np.nan, noise().cumsum() + 10 * during(250, 250) + 30 * during(400, 1))
    assert [(event.kind, event.start, event.stop) for event in found(values)] == [
        ("spike", 400, 401),
        ("gap", 200, 250),
    ]


def test_of_many_gaps_only_the_long_are_events():
    missing = (np.random.default_rng(0).random(500) < 0.1) | during(200, 40)
    (gap,) = found(np.where(missing, np.nan, noise()))
    assert gap.size == pytest.approx(41, abs=1)


def test_a_trend_over_irregular_times():
    seconds = (np.random.default_rng(0).exponential(60, 500) + 1 + 5000 * (T == 300)).cumsum().astype(np.int64)
    series = Series(0.05 * seconds + noise() + 12 * during(200, 1), Timeline(seconds.astype("datetime64[s]"), None))
    spike, gap = events(series).rows
    assert (spike.kind, spike.peak) == ("spike", series.time.label(200))
    assert (gap.kind, gap.start, gap.end) == ("gap", series.time.label(299), series.time.label(300))


@pytest.mark.parametrize("values", [0.1 * T, T**2, np.exp(T / 100), wave(500, 24), np.full(500, 0.1), T[:1], T[:4]])
def test_exact_curves_have_no_events(values):
    assert spans(values) == []


@pytest.mark.parametrize("name", ["Gaussian", "t(4)", "GARCH", "AR(1), 0.9", "Random walk", "Twice integrated"])
def test_clean_series_seldom_have_events(name):
    """At twice alpha, 14 or more of 80 would have a chance of 3%."""
    random = np.random.default_rng(0)
    assert sum(bool(found(CLEAN[name](random, 200))) for _ in range(80)) < 14


@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (1e150, 0), (-1, 1e9)])
def test_events_depend_on_neither_units_nor_level(scale, offset):
    values = BACKGROUNDS["season"] + 15 * during(100, 3) + 8 * during(300, 200)
    assert spans(values * scale + offset) == spans(values) == [("burst", 100, 103), ("level_shift", 300, 500)]


@pytest.mark.parametrize("n", [60, LONG + 100])
def test_the_newest_value_has_no_part_in_its_own_limits(n):
    values = 10 * wave(n, 12) + ar(0.5, noise(n))
    ordinary, wild = (events(Series(values + excess * during(n - 1, 1, n))) for excess in (0, 15))
    assert (ordinary.verdict, ordinary.rows, wild.verdict, wild.ongoing) == ("normal", (), "anomalous", True)
    assert (wild.latest.lower, wild.latest.upper) == (ordinary.latest.lower, ordinary.latest.upper)


@pytest.mark.parametrize("length", [1, 2, 3, 5])
@pytest.mark.parametrize("background", ["autoregressive", "walk"])
def test_the_newest_value_stays_anomalous_while_a_jump_is_new(background, length):
    assert events(Series(BACKGROUNDS[background] + 25 * during(500 - length, length))).latest.anomalous


def test_the_band_holds_ordinary_values_and_is_no_wider_than_it_need_be():
    """For normal noise, a chance of 0.25% lies beyond 3.02 standard deviations."""
    band = events(Series(20 * wave(5000, 50) + ar(0.8, noise(5000)))).band_table()
    assert np.mean((band["value"] < band["lower"]) | (band["value"] > band["upper"])) < 0.005
    assert np.median(band["upper"] - band["expected"]) == pytest.approx(3.02, rel=0.12)


@pytest.mark.parametrize("length", [1, 3, 6, 12])
@pytest.mark.parametrize("draw", [traffic, proportional])
def test_an_outage_is_anomalous_at_every_hour_of_a_weekday(draw, length):
    random = np.random.default_rng(0)
    for hour in range(0, 24, 2):
        values = draw(random, 30 * 24 + hour)
        values[-length:] = 0
        assert events(hourly(values)).verdict == "anomalous"


def test_an_outage_at_night_is_an_event_in_the_units_sent():
    hours = np.arange(960)
    values = np.where(hours % 24 < 8, 400, 40) * (1 + 0.08 * noise(960))
    (row,) = events(hourly(np.where(during(496, 4, 960), 0, values))).rows
    assert (row.kind, row.start, row.value) == ("burst", hourly(values).time.label(496), 0)
    assert (row.expected, row.size) == pytest.approx((40, -40), rel=0.15)


def test_the_band_follows_noise_that_grows_with_the_level():
    """The limits of a lognormal value, for a chance of 0.25%, are exp(-3.02 sd) and exp(3.02 sd) medians."""
    median = 100 * np.exp(wave(4800, 24))
    band = events(hourly(median * np.exp(0.15 * noise(4800)))).band_table()
    for phase in (6, 12, 18):
        limits = [np.median((band[side] / median)[phase::24]) for side in ("lower", "upper")]
        assert limits == pytest.approx(np.exp([-3.02 * 0.15, 3.02 * 0.15]), rel=0.2)


def test_a_value_on_a_limit_has_the_greatest_ordinary_miss():
    whole = decompose(hourly(proportional(np.random.default_rng(0), 500)))
    for limit, side in zip(whole.limits(0.05), (-1, 1), strict=True):
        assert whole.misses(limit) == pytest.approx(side * whole.greatest_miss(0.05))


def test_limits_stop_at_zero_only_for_values_that_are_never_negative():
    values = np.random.default_rng(0).exponential(size=300)
    assert events(Series(values)).band_table()["lower"].min() == 0
    fallen = events(Series(np.append(values, -0.01)))
    assert (fallen.verdict, fallen.latest.lower < -1) == ("normal", True)


@pytest.mark.parametrize("length", [6, 40])
def test_a_flat_line_is_anomalous_if_it_is_far_from_what_is_expected(length):
    latencies = 120 * np.exp(0.4 * noise(1000))
    dead, idle = (events(Series(np.append(latencies, np.full(length, level)))) for level in (0.0, 125.0))
    assert (dead.verdict, dead.latest.lower, dead.rows[0].kind) == ("anomalous", 0, "flatline")
    assert "stuck at 0" in dead.summary
    assert (idle.verdict, idle.rows[0].kind) == ("normal", "flatline")


@pytest.mark.parametrize("period", [160, 167, 170, 175])
@pytest.mark.parametrize("spread", [0.05, 1])
def test_a_sawtooth_of_nearly_a_week_has_its_own_period_and_no_events(period, spread):
    result = events(hourly(40 + 0.2 * (np.arange(720) % period) + spread * noise(720)))
    assert (result.periods, result.rows) == ((period,), ())


def test_verdicts_without_history_or_without_news():
    assert events(Series(np.array([1.0, 2.0]))).verdict == events(Series(np.array([1.0, 1, 2]))).verdict == "unknown"
    assert events(Series(np.append(np.ones(50), 0.0))).verdict == "anomalous"
    assert events(replace(Series(noise()), stale=True)).verdict == "stale"


def test_rows_of_logarithms_are_given_back_in_the_original_units():
    logs = Series(np.log((100 + noise()) * np.where(during(300, 200), 2, 1) + 50 * during(100, 1)))
    shift, spike = event_rows(logs, decompose(logs), logged=True)
    assert (shift.expected, shift.size, spike.value, spike.size) == pytest.approx((100, 100, 150, 50), abs=3)


@given(
    st.lists(st.tuples(st.sampled_from([0, 1, -3.5, 1e6, np.nan]), st.integers(1, 25)), max_size=8),
    st.sampled_from([0, 1e-3, 1]),
    st.sampled_from([None, (2,), (7.5,), (4, 12)]),
)
def test_any_series_has_a_decomposition(runs, spread, periods):
    values = np.array([0.0, *(level for level, length in runs for _ in range(length))])
    result = decompose(Series(values + spread * noise(len(values)), given_periods=periods))
    assert np.isfinite(result.expected).all()
    for event in result.events:
        assert 0 <= event.start <= event.peak < event.stop <= len(values)
        assert np.isfinite([event.size, event.score]).all()
        assert event.p_value < 0.05 or event.kind == "gap"


def test_the_change_point_score_by_hand():
    """Precision is 2 of 3; recall is the mean of 1 and 2 of 3."""
    assert change_f1([12, 70], [[], [10, 14]]) == pytest.approx(2 / (3 / 2 + 6 / 5))


def test_a_pattern_that_drifts_is_followed():
    """Each value is the one a cycle before plus a shock, so the shocks' own range is the narrowest possible."""
    values = CLEAN["Seasonal walk"](np.random.default_rng(0), 1200)
    result = events(Series(values + 15 * during(600, 1, 1200), given_periods=(12,)))
    assert [(row.kind, row.start) for row in result.rows] == [("spike", 601)]
    assert result.latest.upper - result.latest.expected < 2 * 3.02
