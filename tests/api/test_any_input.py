"""Any valid request gets a result that fits its schema, or a 422; and ordinary data always gets a result."""

import os

import jsonschema_rs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.api.analyses import ANALYSES
from tests.series import ar, e

RUNS = settings(max_examples=int(os.environ.get("LAGWISE_TEST_EXAMPLES", "30")))
SHAPES = {
    "noise": lambda z, t: z,
    "walk": lambda z, t: z.cumsum(),
    "smooth": lambda z, t: z.cumsum().cumsum().cumsum(),
    "binary": lambda z, t: 1.0 * (z > 0),
    "rare counts": lambda z, t: np.floor(np.maximum(z, 0) / 1.5),
    "spike": lambda z, t: 1.0 * (z == z.max()),
    "outlier": lambda z, t: z + 1e14 * (z == z.max()),
    "step": lambda z, t: 1.0 * (t > t.mean()),
    "line": lambda z, t: t,
    "parabola": lambda z, t: t**2,
    "alternating": lambda z, t: (-1) ** t,
    "wave": lambda z, t: np.sin(t),
    "growth": lambda z, t: 1.1**t,
    "flat, then noise": lambda z, t: z * (t > t.mean()),
}


@st.composite
def series(draw, n):
    generator = np.random.default_rng(draw(st.integers(0, 10**6)))
    values = SHAPES[draw(st.sampled_from(list(SHAPES)))](generator.standard_normal(n), np.arange(float(n)))
    scale = draw(st.sampled_from([1, 1, 1, 1e-320, 1e-200, 1e200, 1.7e308, -1]))
    values = values / (abs(values).max() or 1) * scale + draw(st.sampled_from([0, 0, 1e9]))
    absent = generator.random(n) < draw(st.sampled_from([0, 0, 0.1, 0.7]))
    return np.where(absent, None, values).tolist()


TRANSFORMS = [["diff"], ["log"], ["detrend", "square"], ["pct_change"], ["standardize", "rolling_sum:3"]]
# Values for the options whose schema does not suggest any.
VALUES = {
    "alpha": [1e-12, 0.2, 0.999],
    "order": [[0, 0, 0], [2, 1, 2], [0, 2, 1]],
    "seasonal_order": [[0, 1, 1], [1, 0, 0]],
    "period": [[4], [7, 12.5], ["none"]],
    "transform": TRANSFORMS,
}
BY_TYPE = {"integer": [0, 1, 2, 7, 40], "number": [-1e9, 0, 0.5], "boolean": [True, False]}


def values_for(name, schema):
    if name in VALUES:
        return VALUES[name]
    return schema.get("enum") or [one for one in BY_TYPE.get(schema["type"], ()) if one >= schema.get("minimum", one)]


@pytest.fixture(scope="module")
def options(client):
    """For each route, the values to try for each of its own options, as the OpenAPI document describes them."""
    paths = client.get("/openapi.json").json()["paths"]

    def of(route):
        schemas = {one["name"]: one["schema"] for one in paths[f"/v1/{route}"]["post"]["parameters"]}
        found = {name: values_for(name, schemas[name]) for name in schemas if name in ANALYSES[route].model_fields}
        return {name: values for name, values in found.items() if values and name not in ("table", "aggregate")}

    return {route: of(route) for route in ANALYSES}


def required(route, other):
    """The companions without which a route has no answer."""
    fields = ANALYSES[route].model_fields
    companions = {"other": other, "regressors": {"x": other}}
    return {name: value for name, value in companions.items() if name in fields and fields[name].is_required()}


@pytest.fixture(scope="module")
def check(client):
    document = client.get("/openapi.json").json()
    validators = {}

    def post(path, body):
        reply = client.post(path, json=body)
        assert reply.status_code in (200, 422), reply.text
        if (key := (path, reply.status_code)) not in validators:
            content = next(iter(document["paths"][path]["post"]["responses"][str(key[1])]["content"].values()))
            validators[key] = jsonschema_rs.Draft202012Validator(
                content["schema"] | {"components": document["components"]}
            )
        assert validators[key].is_valid(reply.json()), reply.text[:3000]
        return reply

    return post


@pytest.mark.parametrize("route", ANALYSES)
def test_any_series(check, options, route):
    answered = []
    some_options = st.fixed_dictionaries({}, optional={name: st.sampled_from(v) for name, v in options[route].items()})

    @RUNS
    @given(data=st.data(), n=st.integers(1, 12) | st.integers(13, 300))
    def send(data, n):
        plain = {"series": data.draw(series(n)), **required(route, e(n, 2).cumsum().tolist())}
        body = data.draw(some_options) | plain | required(route, data.draw(series(n)))
        if "regressors" in ANALYSES[route].model_fields and "regressors" not in body:
            body["regressors"] = data.draw(st.dictionaries(st.sampled_from("xyz"), series(n), max_size=2))
        answered.extend(check(f"/v1/{route}", one).is_success for one in (plain, body))

    send()
    assert any(answered)


@pytest.mark.parametrize("route", ANALYSES)
@pytest.mark.parametrize("shape", ["noise", "walk", "binary", "with gaps", "huge", "tiny"])
def test_ordinary_series_are_answered(check, route, shape):
    z = ar(0.5, e(150, 1))
    others = {"with gaps": np.where(np.arange(150) % 17 == 5, None, z), "huge": z * 1e100, "tiny": z * 1e-100}
    values = others[shape] if shape in others else SHAPES[shape](z, None)
    reply = check(f"/v1/{route}", {"series": values.tolist(), **required(route, e(150, 2).cumsum().tolist())})
    assert reply.is_success, reply.text


@pytest.mark.parametrize("route", ANALYSES)
def test_each_option_has_a_value_that_is_answered(check, options, route):
    plain = {"series": (50 + ar(0.5, e(150, 1))).tolist(), "period": 4, **required(route, e(150, 2).cumsum().tolist())}
    for name, values in options[route].items():
        assert any(check(f"/v1/{route}", plain | {name: value}).is_success for value in values), name


NUMBER = st.floats(-2, 2) | st.sampled_from([0, 1, -1, 1e300, -1e300, 1e-300, 5e-324, 1 - 1e-16])
MODEL = st.fixed_dictionaries(
    {},
    optional={
        "ar": st.lists(NUMBER, max_size=3),
        "ma": st.lists(NUMBER, max_size=3),
        "sigma": NUMBER.map(abs),
        "noise": st.sampled_from(
            [
                {"type": "binary", "p": 1e-100},
                {"type": "student_t", "df": 2.0000001},
                {"type": "garch", "omega": 1e300, "alpha": 0.9, "beta": 0.09999999},
            ]
        ),
    },
)
LEVEL = st.one_of(
    st.fixed_dictionaries({}, optional={"mean": NUMBER, "slope": NUMBER}),
    st.fixed_dictionaries({"intercept": NUMBER, "d": st.integers(0, 2)}),
    st.fixed_dictionaries({"drift": NUMBER, "d": st.integers(1, 4)}),
)


def test_any_model(check):
    answered = []

    @RUNS
    @given(MODEL, LEVEL, st.sampled_from([None, "first", "before"]), NUMBER, st.sampled_from([1, 2, 500]))
    def send(model, level, at, value, n):
        order = len(model.get("ar", ())) + level.get("d", 0)
        body = {"model": model | level, "initial": at and {"at": at, "values": [value] * order, "sd": abs(value)}}
        replies = (
            check("/v1/simulate", body | {"n": n, "paths": 2, "include_innovations": True, "seed": 1}),
            check("/v1/theory", body),
            check("/v1/theory", body | {"times": [n, 1]}),
        )
        answered.append([reply.is_success for reply in replies])

    send()
    assert np.mean(answered, axis=0).min() > 0.25
