"""Every route's plot, over HTTP: what it says, and that any series with a result has one."""

import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageColor

from service.api.analyses import ANALYSES
from service.domain.processes.model import Model
from service.domain.processes.simulation import simulate
from service.render import plots
from service.render.plots.drawing.style import THEMES

SVG = "{http://www.w3.org/2000/svg}"
VALUES = simulate(Model(ar=[0.7]), 120, seed=1).paths[0]
DAYS = (np.datetime64("2021-01-01") + np.arange(120)).astype(str).tolist()
OPTIONS = {"fit": {"order": [1, 0, 0], "horizon": 12, "include_residuals": True}}


def post(client, route, body, **query):
    return client.post(f"/v1/{route}", json=OPTIONS.get(route, {}) | body, params=query)


def texts(reply):
    assert reply.status_code == 200, reply.text
    return [text.text or "" for text in ElementTree.fromstring(reply.content).iter(f"{SVG}text")]


def draws_like_json(client, route, body):
    """A plot exists exactly where the JSON does, in both formats and at the smallest size."""
    status = post(client, route, body).status_code
    svg = post(client, route, body, format="svg")
    png = post(client, route, body, format="png", width=200, height=200)
    assert (svg.status_code, png.status_code) == (status, status)
    if status == 200:
        shapes = [path.get("d") for path in ElementTree.fromstring(svg.content).iter(f"{SVG}path")]
        assert not any("nan" in shape or "inf" in shape for shape in shapes)
        assert Image.open(io.BytesIO(png.content)).size == (200, 200)
    return status == 200


@pytest.mark.parametrize(
    ("route", "expected"),
    [
        ("transform", ["Time plot of Close", "1 Feb"]),
        ("acf", ["ACF", "PACF", "95% band", "Lag"]),
        ("ljung-box", ["alpha = 0.05", "Lags tested"]),
        ("durbin-watson", ["Residuals", "Previous residual"]),
        ("regression", ["Residuals", "Previous residual", "Lags tested"]),
        ("stationarity", ["segment mean"]),
        ("volatility", ["ACF of squared values"]),
        ("spectrum", ["Power", "white noise"]),
        ("fit", ["AR(1) fitted to Close", "one-step fit", "forecast", "95% interval", "May 2021"]),
        ("diagnose", ["ACF", "PACF", "Periodogram"]),
    ],
)
def test_each_analysis_is_labelled(client, route, expected):
    shown = texts(post(client, route, {"series": VALUES.tolist(), "time": DAYS, "column": "Close"}, format="svg"))
    assert set(expected) <= set(shown)
    assert any(text.startswith("120 values · 2021-01-01 to 2021-04-30") for text in shown)


@pytest.mark.parametrize(("route", "field"), [("diagnose", "summary"), ("ljung-box", "conclusion")])
def test_the_verdict_on_the_sheet_is_that_of_the_json(client, route, field):
    body = {"series": VALUES.tolist()}
    assert post(client, route, body).json()[field] in " ".join(texts(post(client, route, body, format="svg")))


def test_a_diagnosis_names_only_the_peaks_of_its_season(client):
    model = Model(ar=[0.8], cycles=[{"period": 12, "cos": [9, 5], "sin": [0, 0]}])
    shown = texts(post(client, "diagnose", {"series": simulate(model, 240, seed=1).paths[0].tolist()}, format="svg"))
    assert {text for text in shown if text.endswith(" steps") and text[0].isdigit()} == {"12 steps", "6 steps"}


def test_the_sheets_of_a_model(client):
    body = {"model": {"ar": [0.5], "ma": [0.4]}}
    simulated = texts(post(client, "simulate", body | {"shocks": [{"t": 3, "size": 9}]}, format="svg"))
    assert {"mean without shocks", "sample", "theoretical", "Innovations", "shock"} <= set(simulated)
    assert {"ACF", "PACF", "Impulse response", "Inverse roots"} <= set(
        texts(post(client, "theory", body, format="svg"))
    )
    assert "ACF" not in texts(post(client, "theory", {"model": {"d": 1}}, format="svg"))


@pytest.mark.parametrize(("width", "height"), [(200, 200), (333, 777), (10_000, 200), (201, 10_000)])
def test_a_picture_has_exactly_its_size(client, width, height):
    svg, png = (post(client, "simulate", {}, format=kind, width=width, height=height) for kind in ("svg", "png"))
    root = ElementTree.fromstring(svg.content)
    assert (root.get("width"), root.get("height")) == (str(width), str(height))
    assert Image.open(io.BytesIO(png.content)).size == (width, height)


@pytest.mark.parametrize("theme", THEMES)
def test_themes(client, theme):
    picture = Image.open(
        io.BytesIO(post(client, "theory", {"model": {"ar": [0.8]}}, format="png", theme=theme).content)
    )
    colours = {colour for _, colour in picture.getcolors(1 << 20)}
    assert picture.getpixel((0, 0)) == ImageColor.getrgb(THEMES[theme]["paper"])
    assert {ImageColor.getrgb(THEMES[theme][name]) for name in ("ink", "data")} <= colours
    assert picture.width == plots.WIDTH
    assert picture.height <= plots.TALLEST


def spaced(start, unit, steps):
    return (np.datetime64(start, unit) + np.asarray(steps)).astype(str).tolist()


AWKWARD = {
    "huge": {"series": (VALUES * 1e300).tolist()},
    "whole range": {"series": (VALUES / abs(VALUES).max() * 1.7e308).tolist()},
    "tiny": {"series": (VALUES * 1e-300).tolist()},
    "subnormal": {"series": (VALUES * 1e-322).tolist()},
    "offset": {"series": (VALUES * 1e-3 + 1e9).tolist()},
    "gaps": {"series": [None if t % 3 == 1 or 40 < t < 60 else value for t, value in enumerate(VALUES)]},
    "one value": {"series": [5], "time": ["2020-01-01"]},
    "three values": {"series": [1, 3, 2]},
    "zeros": {"series": [0] * 50},
    "a line": {"series": list(range(50))},
    "alternating": {"series": [1, -1] * 30},
    "irregular": {"series": VALUES.tolist(), "time": spaced("2020-01-01", "s", np.arange(120) ** 3)},
    "every year": {
        "series": VALUES.tolist(),
        "time": [*spaced("0001-01-01", "D", np.arange(119) * 30_000), "9999-12-31"],
    },
    "the last days": {"series": VALUES.tolist(), "time": spaced("9999-12-31", "D", np.arange(-119, 1))},
    "microseconds": {"series": VALUES.tolist(), "time": spaced("2020-01-01", "us", np.arange(120))},
    "numbers for times": {"series": VALUES.tolist(), "time": (5e6 + np.arange(120) / 1024).tolist()},
}


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_series_draws_wherever_it_has_a_result(client, name):
    drawn = [route for route in ANALYSES if draws_like_json(client, route, AWKWARD[name])]
    assert "transform" in drawn


@pytest.mark.parametrize(
    ("model", "more"),
    [
        ({}, {"n": 1}),
        ({"sigma": 1e300, "ar": [0.5]}, {}),
        ({"sigma": 1e-300, "mean": 1e300}, {"paths": 50}),
        ({"ar": [2]}, {"n": 1000}),
        ({"ar": [1e300]}, {"n": 2}),
        ({"ma": [1e200, 1e-200]}, {}),
        ({"ar": [-1], "d": 4}, {"n": 2000}),
        ({"ar": [0.5, 0.2]}, {"n": 1, "initial": {"at": "first", "values": [3, 4], "sd": 1e300}}),
        ({"ma": [0.9]}, {"innovations": [0] * 12}),
    ],
)
def test_an_awkward_model_draws(client, model, more):
    assert draws_like_json(client, "simulate", {"model": model, "seed": 1} | more)
    assert draws_like_json(client, "theory", {"model": model, "lags": 2000})


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        (r"$\frac{a$ costs $5", r"$\frac{a$ costs $5"),
        ('</text><script>alert("&pt")</script>', '</text><script>alert("&pt")</script>'),
        ("a\x00b\x1bc\nd\u202ee\uffff", "a b c d e"),
        ("売上高 📈", "売上高 📈"),
        ("W" * 1000, "WWWWWWWW"),
    ],
)
def test_a_name_stays_text(client, name, shown):
    body = {"series": VALUES.tolist(), "column": name}
    reply = post(client, "transform", body, format="svg")
    assert any(text.startswith(shown) and len(text) < 100 for text in texts(reply))
    tags = {element.tag.removeprefix(SVG) for element in ElementTree.fromstring(reply.content).iter()}
    assert tags <= {"svg", "defs", "style", "title", "view", "g", "path", "text"}
    assert post(client, "transform", body, format="png").status_code == 200


def test_threads_draw_what_one_thread_draws():
    jobs = [(simulate(Model(ar=[0.5]), seed=seed), kind) for seed in range(8) for kind in ("svg", "png")]

    def draw(job):
        return plots.draw(job[0], None, job[1], 640, 400, "light")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(draw, jobs)) == list(map(draw, jobs))


def test_matplotlib_waits_for_warm():
    script = (
        "import sys; from service.render import plots; assert 'matplotlib' not in sys.modules; plots.warm();"
        "assert 'matplotlib' in sys.modules and 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
