"""Each route through each form: the request for Lagwise and for the peer, and a race that compares their answers."""

import json
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.harness import encode, sample, timed


class Route(NamedTuple):
    options: dict
    answer: Callable | None = None  # the number in Lagwise's reply that the peer's `check` must equal
    beside: str | None = None  # the option that takes a second series


MODEL = {"ar": [0.6], "ma": [0.3]}
ROUTES = {
    "simulate": Route({}),
    "theory": Route({}, lambda reply: reply["rows"][0]["acf"]),
    "transform": Route({}, lambda reply: reply["series"][0]),
    "acf": Route({"lags": 40}, lambda reply: reply["rows"][0]["acf"]),
    "ljung-box": Route({"lags": 20}, lambda reply: reply["statistic"]),
    "durbin-watson": Route({"trend": "linear"}, lambda reply: reply["statistic"]),
    "regression": Route({"trend": "linear", "lags": 10}, lambda reply: reply["breusch_godfrey"]["statistic"]),
    "stationarity": Route({}, lambda reply: reply["adf"]["statistic"]),
    "volatility": Route({"lags": 10}, lambda reply: reply["arch_lm"]["statistic"]),
    "spectrum": Route({}, lambda reply: reply["power"][0]),
    "ccf": Route({"lags": 20}, beside="other"),  # only Lagwise prewhitens, so the answers differ
    "cointegration": Route({"lags": 2}, lambda reply: reply["engle_granger"]["statistic"], "regressors"),
    "fit": Route({"order": [1, 0, 1]}, lambda reply: reply["log_likelihood"]),
    "diagnose": Route({}),
    "events": Route({}),
    "forecast": Route({}),
}
WITHOUT_PEER = ("diagnose", "events", "forecast")  # statsmodels has nothing like them
ARRAYS = ("json", "gaps", "times", "batch")
TABLES = ("csv", "records", "prometheus", "xlsx", "parquet", "arrow")
OUTPUTS = {
    "to rows": "rows",
    "to csv": "csv",
    "to parquet": "parquet",
    "to arrow": "arrow",
    "to gauges": "prometheus",
    "to svg": "svg",
    "to png": "png",
}
FORMS = (*ARRAYS, *TABLES, *OUTPUTS, "many lags")
BATCH_LENGTH = 500


def applies(route, form, n):
    if route in ("simulate", "theory"):
        return form in ("json", *OUTPUTS) and form != "to gauges" and (route == "simulate" or n <= 10**4)
    return form != "many lags" or "lags" in ROUTES[route].options


def has_peer(route, form, n):
    is_too_slow = n > 10**5 and route in ("fit", "stationarity") and (form != "batch" or route == "fit")
    is_too_large = n > 10**5 and form == "many lags" and route == "cointegration"
    return route not in WITHOUT_PEER and form != "to gauges" and not (is_too_slow or is_too_large)


def _options(route, form, n):
    options = dict(ROUTES[route].options)
    if form in OUTPUTS:
        options["format"] = OUTPUTS[form]
    elif form == "many lags":
        most = {"regression": 200, "volatility": 200, "cointegration": 20}.get(route, 2000)
        options["lags"] = min(n // 4, most)
    return options


def requests_for(route, form, y):
    """The path and body for Lagwise, and for the peer."""
    options, beside = _options(route, form, len(y)), ROUTES[route].beside
    if route in ("simulate", "theory"):
        size = {"n": len(y)} if route == "simulate" else {"lags": min(len(y) // 5, 2000)}
        return [(f"/v1/{route}", json.dumps({"model": MODEL, **options, **size}).encode())] * 2
    x = sample(min(len(y), BATCH_LENGTH) if form == "batch" else len(y)) if beside else None
    if route == "cointegration":
        x = x.cumsum()
        y = y + np.resize(x, len(y))
    if form in TABLES:
        query = "&".join(f"{name}={str(value).strip('[]').replace(' ', '')}" for name, value in options.items())
        body = encode(form, y, {"x": x} if beside else None)
        columns = f"&column=value&{beside}=x" if beside else ""
        return (f"/v1/{route}?{query}{columns}", body), (f"/{form}/{route}?{query}", body)
    if beside:
        options[beside] = x.tolist() if beside == "other" else {"x": x.tolist()}
    path = f"/v1/batch/{route}" if form == "batch" else f"/v1/{route}"
    return [(path, encode(form if form in ARRAYS else "json", y, **options))] * 2


def check_agreement(route, form, ours, theirs):
    ours, theirs, answer = json.loads(ours), json.loads(theirs), ROUTES[route].answer
    if route == "simulate":  # the two draw different noise
        path = np.array(ours["paths"][0])
        assert math.isclose(path.var(), theirs["check"], rel_tol=15 / math.sqrt(len(path))), route
    if answer is None:
        return
    pairs = [(ours["results"][name], theirs[name]) for name in theirs] if form == "batch" else [(ours, theirs)]
    for one, other in pairs:
        own, expected = answer(one), other["check"]
        if expected is None:  # statsmodels takes two long walks that are tied for collinear, and gives infinity
            continue
        agree = own > expected - 0.01 if route == "fit" else math.isclose(own, expected, rel_tol=1e-6)
        assert agree, (route, form, own, expected)


def race(ours, theirs, route, form, n, seconds):
    """Seconds for Lagwise and for the peer, or None where it has no such route, on one fresh series."""
    own_request, other_request = requests_for(route, form, sample(n))
    own, own_reply = timed(ours, *own_request, seconds)
    if not has_peer(route, form, n):
        return own, None
    other, other_reply = timed(theirs, *other_request, seconds)
    if form not in (*OUTPUTS, "gaps"):  # with gaps the peer computes something else
        check_agreement(route, form, own_reply, other_reply)
    return own, other
