import numpy as np
import pytest

from benchmarks.identification import draw
from service.domain.modelling.diagnosis.diagnose import diagnose
from service.domain.series.series import Series
from tests.domain.test_diagnose import T, codes, diagnosed, noise
from tests.series import ar

SEASON = 10 * np.sin(2 * np.pi * T / 24)


def during(start, length):
    return (start <= T) & (start + length > T)


@pytest.mark.parametrize("length", [2, 3, 12])
@pytest.mark.parametrize(
    ("background", "process"),
    [(noise(), "white_noise"), (noise().cumsum(), "random_walk"), (noise() + T, "trend_stationary")],
)
def test_a_burst_is_reported_and_left_out(length, background, process):
    answer = diagnosed(background + 40 * during(200, length))
    assert (answer.process, codes(answer)) == (process, {"burst"})
    assert f"{length} steps from position 201" in answer.summary


@pytest.mark.parametrize("length", [2, 3, 6])
def test_a_burst_at_the_end_is_a_recent_shift(length):
    answer = diagnosed(noise() + 30 * during(500 - length, length))
    assert (answer.process, answer.headline) == ("white_noise", "a recent shift; otherwise white noise")
    assert answer.summary.startswith(f"The series has a recent shift ({length} steps")
    assert answer.advice.route == "events"


def test_an_outage_comes_before_a_faint_season():
    answer = diagnosed(np.where(during(300, 15), noise(seed=1), 100 + np.sin(2 * np.pi * T / 24) + noise()))
    assert answer.periods == (24,)
    assert answer.headline == "a burst; otherwise seasonal, with period 24"
    assert answer.summary.startswith("The series has a burst")


@pytest.mark.parametrize(
    ("event", "code"),
    [
        (500 * during(200, 1), "spike"),
        (12 * during(200, 4), "burst"),
        (30 * during(200, 300), "level_shift"),
        (30 * during(497, 3), "recent_shift"),
    ],
)
def test_a_season_does_not_hide_an_event(event, code):
    answer = diagnosed(SEASON + noise() + event)
    assert (answer.seasonal_period, codes(answer)) == (24, {code})
    assert answer.notes[0].message in answer.summary
    assert f"position {event.argmax() + 1}" in answer.summary
    assert "trends" not in answer.summary


@pytest.mark.parametrize("period", [24, 100, 160])
def test_what_recurs_with_the_season_is_no_event(period):
    answer = diagnosed(10 * np.sin(2 * np.pi * T / period) + 10 * (T % period // 3 == 2) + noise())
    assert (answer.process, codes(answer)) == ("seasonal", set())


@pytest.mark.parametrize("seed", range(3))
def test_a_broken_trend_is_a_ramp(seed):
    answer = diagnosed(0.1 * np.maximum(T - 250, 0) + noise(seed=seed))
    assert answer.process == "trend_stationary"
    assert [(ramp.t, ramp.slope) for ramp in answer.model.ramps] == [
        (pytest.approx(251, abs=8), pytest.approx(0.1, abs=0.01))
    ]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("root", [1.012, 1.04])
def test_an_explosive_series_is_not_integrated(root, seed):
    answer = diagnosed(-np.abs(ar(root, noise(seed=seed))))  # negative, so that logarithms cannot describe it
    assert (answer.process, answer.passes_checks) == ("unclear", False)
    assert "exponentially" in answer.summary


def test_a_curve_is_not_a_season():
    assert not any(diagnosed(0.001 * T**2 + noise(seed=seed)).periods for seed in range(15))


@pytest.mark.parametrize(("phi", "process"), [(0.0, "white_noise"), (0.6, "ar")])
def test_one_change_of_variance_is_not_garch(phi, process):
    answer = diagnosed(ar(phi, noise() * (1 + 2 * during(250, 250))))
    assert (answer.process, codes(answer)) == (process, {"variance_shift"})
    assert "times as large near position 25" in answer.summary
    assert answer.model.noise.type == "gaussian"


def test_garch_is_not_one_change_of_variance():
    random = np.random.default_rng(2)
    assert not any("variance_shift" in codes(diagnosed(draw("GARCH", 500, random).values)) for _ in range(30))


def test_two_unit_roots_do_not_pass_for_none():
    assert {diagnosed(noise(400, seed).cumsum().cumsum()).process for seed in range(40)} == {"integrated"}


@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (1e150, 0), (1, 1e9)])
@pytest.mark.parametrize(
    "values",
    [
        noise() + 30 * during(200, 3),
        SEASON + noise() + 30 * during(200, 300),
        noise() + 0.1 * np.maximum(T - 250, 0),
        noise() * (1 + 2 * during(250, 250)),
        ar(1.012, noise()),
    ],
)
def test_events_do_not_depend_on_units_or_level(values, scale, offset):
    assert diagnose(Series(values * scale + offset)).headline == diagnose(Series(values)).headline


def test_wording():
    assert "repeats about every 17.3 steps" in diagnosed(3 * np.sin(2 * np.pi * T / 17.3) + noise()).summary
    assert diagnosed(SEASON + noise()).headline == "seasonal, with period 24"
    assert diagnosed(ar(0.6, noise())).headline == "AR(1)"
