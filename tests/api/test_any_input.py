"""Whatever valid request is sent, the reply is a result that fits its schema or a 422: never a failure."""

import os

import jsonschema_rs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.api.analyses import ANALYSES

RUNS = settings(max_examples=int(os.environ.get("LAGWISE_TEST_EXAMPLES", "60")))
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


def options(**choices):
    return st.fixed_dictionaries({}, optional={name: st.sampled_from(values) for name, values in choices.items()})


LAGS, TRENDS = [1, 2, 7, 40], ["none", "constant", "linear"]
COMMON = options(transform=[["diff"], ["log"], ["detrend", "square"], ["pct_change"], ["standardize", "rolling_sum:3"]])
OPTIONS = {
    "acf": options(lags=LAGS, alpha=[1e-12, 0.999]),
    "ljung-box": options(lags=LAGS, model_df=[1, 5]),
    "durbin-watson": options(trend=TRENDS, n_regressors=[0, 1, 5], alpha=[1e-12, 0.999], alternative=["positive"]),
    "regression": options(trend=TRENDS, errors=["ar1"], lags=LAGS, hac_lags=[0], transform_regressors=[True]),
    "stationarity": options(trend=TRENDS[1:], adf_lags=[0, *LAGS], kpss_lags=[0, *LAGS], segments=[2, 7]),
    "volatility": options(lags=LAGS),
    "fit": options(order=[[0, 0, 0], [2, 1, 2], [0, 2, 1]], trend=TRENDS, noise=["garch"], horizon=[3]),
}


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

    return post


@pytest.mark.parametrize("route", ANALYSES)
@RUNS
@given(data=st.data(), n=st.integers(1, 12) | st.integers(13, 300))
def test_any_series(check, route, data, n):
    body = {"series": data.draw(series(n)), **data.draw(COMMON), **data.draw(OPTIONS.get(route, st.just({})))}
    if route in ("regression", "durbin-watson") and "n_regressors" not in body:
        body["regressors"] = data.draw(st.dictionaries(st.sampled_from("xyz"), series(n), max_size=2))
    check(f"/v1/{route}", body)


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


@RUNS
@given(MODEL, LEVEL, st.sampled_from([None, "first", "before"]), NUMBER, st.sampled_from([1, 2, 500]))
def test_any_model(check, model, level, at, value, n):
    order = len(model.get("ar", ())) + level.get("d", 0)
    body = {"model": model | level, "initial": at and {"at": at, "values": [value] * order, "sd": abs(value)}}
    check("/v1/simulate", body | {"n": n, "paths": 2, "include_innovations": True, "seed": 1})
    check("/v1/theory", body)
    check("/v1/theory", body | {"times": [n, 1]})
