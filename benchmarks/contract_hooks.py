"""Schemathesis hooks for `benchmarks.contract`.

Left alone, it seldom draws a series that can be analysed together with options that can all hold. So most cases get a
plausible series and keep only a few of their options, and the rest go as they were drawn.
"""

import zlib

import jsonschema_rs
import numpy as np
import schemathesis

from service.api import examples, openapi
from service.api.operations import OPERATIONS
from service.api.output import replies
from tests.sources.servers import matrix

BY_PATH = {f"/v1{operation.path}": operation for operation in OPERATIONS}
SHARE_MENDED, OPTIONS_KEPT, LARGEST_COUNT = 0.85, 2, 12
# These say where the data is, so no drawn value suits the series that is put in.
ABOUT_THE_DATA = {
    "series",
    "time",
    "time_column",
    "sheet",
    "column",
    "columns",
    "other",
    "regressors",
    "future_regressors",
}
ABOUT_THE_DATA |= {"start", "step", "aggregate", "source", "query", "range", "end"}


def plausible_series(random, n):
    noise, t = random.standard_normal(n), np.arange(n)
    shapes = noise, noise.cumsum(), noise + 0.1 * t, noise + 3 * np.sin(t * np.pi / 6), noise * (1 + 3 * (t > n / 2))
    values = (100 + shapes[random.integers(len(shapes))]) * 10.0 ** random.integers(-6, 7)
    return np.where(random.random(n) < random.choice([0, 0, 0.05]), None, values).tolist()


def answer_as_a_source(request):
    """Two series, `y` and `x`, whatever the query."""
    random = np.random.default_rng(zlib.crc32(request.form["query"].encode()))
    times = np.unique(np.linspace(float(request.form["start"]), float(request.form["end"]), 121).round()).tolist()
    series = {name: [value or "NaN" for value in plausible_series(random, len(times))] for name in "yx"}
    request.reply(matrix(*(({"pod": name}, times, values) for name, values in series.items())))


def from_the_source(random, operation):
    asked = {"source": "main", "query": f"load{random.integers(1000)}", "range": "2h"}
    beside = {name: "x" for name, field in operation.request.model_fields.items() if field.is_required()}
    return asked | beside | ({"column": "y"} if operation.tag == "series" else {})


def a_few(random, options):
    names = [name for name in options if name not in ABOUT_THE_DATA]
    kept = {name: options[name] for name in random.permutation(names)[:OPTIONS_KEPT].tolist()}
    return {name: 1 + value % LARGEST_COUNT if is_a_count(name, value) else value for name, value in kept.items()}


def is_a_count(name, value):
    return type(value) is int and value > LARGEST_COUNT and name not in ("width", "height", "seed")


@schemathesis.check
def reply_fits_its_schema(context, response, case):
    """Schemathesis' own check drops a media type's parameters, and so would take rows for the whole result."""
    if response.headers.get("content-type") == [replies.MEDIA_TYPES["rows"]]:
        faults = jsonschema_rs.validator_for(openapi.REPLY_SCHEMAS["rows"]).iter_errors(response.json())
        assert [fault.message for fault in faults] == []
    else:
        case.operation.validate_response(response, case=case)


@schemathesis.hook
def before_call(context, case, kwargs):
    operation = BY_PATH.get(case.path)
    random = np.random.default_rng(zlib.crc32(ascii((case.path, case.query, case.body)).encode()))
    if operation is None or random.random() > SHARE_MENDED:
        return
    if case.method.upper() == "GET":
        case.query = a_few(random, case.query or {}) | from_the_source(random, operation)
        return
    bodies = list(examples.objects(operation).values())
    body = dict(bodies[random.integers(len(bodies))])
    if operation.tag == "series":
        body["series"] = plausible_series(random, len(body["series"]))
    elif operation.tag == "batches":
        body["series"] = {name: plausible_series(random, len(values)) for name, values in body["series"].items()}
    drawn = case.body if isinstance(case.body, dict) and case.media_type == "application/json" else {}
    if drawn:
        case.body, case.query = body | a_few(random, drawn), {}
    else:
        case.query = a_few(random, case.query or {})
        case.body = {name: value for name, value in body.items() if name not in case.query}
    case.media_type = "application/json"
