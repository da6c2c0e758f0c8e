"""Bodies, options, problems and limits."""

import gzip
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.testclient import TestClient

from service.api.analyses import ANALYSES
from service.api.intake import json_body
from service.api.intake.fields import lifted_fields
from service.api.intake.validation import validate
from service.api.operations import OPERATIONS
from service.app import create_app
from service.errors import Refusal
from service.settings import Limits, Settings
from tests.series import ar, e

VALUES = ar(0.5, e(80, 1)).round(6).tolist()
CSV = ("y\n" + "\n".join(map(str, VALUES))).encode()
JSON = json.dumps({"series": VALUES}).encode()
FORMS = {
    "object": {"content": JSON},
    "labelled as a form": {"content": JSON, "headers": {"content-type": "application/x-www-form-urlencoded"}},
    "labelled as text": {"content": JSON, "headers": {"content-type": "text/plain"}},
    "bare array": {"json": VALUES},
    "with a byte-order mark": {"content": b"\xef\xbb\xbf" + JSON},
    "utf-16": {"content": JSON.decode().encode("utf-16")},
    "series last": {"json": {"alpha": 0.05, "lags": None, "series": VALUES}},
    "csv": {"content": CSV},
    "multipart": {"files": {"file": CSV}, "data": {"column": "y"}},
    "multipart json": {"files": {"upload": ("a.json", JSON)}},
    "gzip": {"content": gzip.compress(CSV), "headers": {"content-encoding": "gzip"}},
    "gzip file": {"files": {"file": ("a.csv.gz", gzip.compress(JSON))}},
    "lines of records": {"content": "\n".join(json.dumps({"series": "a", "y": value}) for value in VALUES)},
    "pairs": {"json": {"alpha": 0.05, "series": [[1_700_000_000_000 + 1000 * t, y] for t, y in enumerate(VALUES)]}},
    "columns named like options": {
        "json": {"height": dict(enumerate(VALUES)), "lags": dict.fromkeys(range(80), 1)},
        "params": {"column": "height"},
    },
    "arrays named like options": {"json": {"y": VALUES, "transform": VALUES[::-1]}, "params": {"column": "y"}},
    "records": {"json": [{"y": value} for value in VALUES]},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_answer(client, form):
    reply = client.post("/v1/acf", **FORMS[form])
    assert reply.status_code == 200, reply.text
    assert reply.json()["rows"] == client.post("/v1/acf", content=JSON).json()["rows"]


def test_the_query_string_and_the_body_take_the_same_options(client):
    options = {"lags": 4, "method": "box_pierce", "alpha": 0.1, "transform": ["diff", "abs"]}
    by_query = client.post("/v1/ljung-box?lags=4&method=box_pierce&alpha=.1&transform=diff,abs", json=VALUES).json()
    assert by_query == client.post("/v1/ljung-box", json={"series": VALUES, **options}).json()
    assert by_query["lags"] == 4
    by_query = client.post('/v1/simulate?n=5&seed=1&include_innovations=true&model={"d":1}').json()
    assert by_query["paths"][0] == pytest.approx(np.cumsum(by_query["innovations"][0]))


@pytest.mark.parametrize(
    ("path", "body", "status", "code", "words"),
    [
        ("acf?lag=3", JSON, 422, "unknown_option", "did you mean 'lags'"),
        ("acf", b'{"serie": [1, 2, 3]}', 422, "unknown_option", "did you mean 'series'"),
        ("simulate", b'{"model": {"sigm": 1}}', 422, "unknown_option", "did you mean 'sigma'"),
        ("simulate", b'{"ar": [0.5]}', 422, "unknown_option", "inside 'model'"),
        ("simulate", b'{"model": {"mean": 1, "intercept": 1}}', 422, "invalid_request", "not both"),
        ("simulate", b"[1]", 400, "invalid_json", "JSON object"),
        ("acf?lags=two", JSON, 422, "invalid_request", "lags should be a valid integer"),
        ("acf?lags=2", b'{"series": [1, 2, 4], "lags": 1}', 422, "conflicting_option", "twice"),
        ("acf?transform=logg", JSON, 422, "invalid_request", "one of log"),
        ("acf", b"", 422, "no_series", "-F file="),
        ("acf", b'{"series": []}', 422, "no_values", "no values"),
        ("acf", b'{"series": [1, 2], "time": [1]}', 422, "length_mismatch", "time has 1"),
        ("acf", JSON[:-9], 400, "invalid_json", "line 1"),
        ("acf", gzip.compress(CSV)[:-20], 400, "invalid_gzip", "cut short"),
        ("acf", b'{"values": [1, 2, 3, 5], "lags": 2}', 422, "unknown_option", "values is not known"),
        ("acf", b'{"values": [1, 2, 3, 5], "transform": ["log"]}', 422, "unknown_option", "values is not known"),
        ("acf", b'{"series": [1, 2, 3], "lags": NaN}', 400, "invalid_json", "line 1"),
        ("acf", b'{"series": [1, Infinity, 3]}', 400, "invalid_json", "position 15"),
        ("acf?table=nothing", JSON, 422, "invalid_request", "'summary'"),
        ("regression?regressors=x", JSON, 422, "not_a_table", "for tables"),
        ("batch/acf?format=png", b'{"series": {"a": [1, 2]}}', 422, "invalid_request", "format"),
        ("nothing", JSON, 404, "not_found", "/docs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_problems(client, path, body, status, code, words):
    reply = client.post(f"/v1/{path}", content=body)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert (reply.json()["status"], reply.json()["code"]) == (status, code)
    assert words in reply.json()["detail"]


def test_nan_is_a_gap_in_values_and_text_in_names(client):
    name = 'a\\",NaN,\\'
    body = {"series": [float("nan"), 1, float("nan"), 3], "column": name}
    reply = client.post("/v1/transform", content=json.dumps(body)).json()
    assert (reply["series"], reply["data"]["column"]) == ([1, None, 3], name)


def test_a_gzip_file_cut_anywhere_is_unreadable(tight):
    packed = gzip.compress(CSV)
    # Zeros look like a trailer's plausible size.
    cuts = [packed[:length] for length in range(2, len(packed), 7)] + [packed[:-40] + b"\0\0\1\0"]
    assert {tight.post("/v1/acf", content=cut).json()["code"] for cut in cuts} == {"invalid_gzip"}


@pytest.mark.parametrize("way", ["header", "option", "part", "json"])
def test_the_declared_charset_is_used(client, way):
    name, label = "Выручка", "text/csv; charset=koi8-r"
    table = f"{name}\n1\n2\n4\n".encode("koi8-r")
    request = json.dumps({"series": [1, 2], "column": name}, ensure_ascii=False).encode("koi8-r")
    ways = {
        "header": {"content": table, "headers": {"content-type": label}},
        "option": {"content": table, "params": {"charset": "koi8-r"}},
        "part": {"files": {"file": ("a.csv", table, label)}},
        "json": {"content": request, "headers": {"content-type": label}},
    }
    assert client.post("/v1/transform", **ways[way]).json()["data"]["column"] == name


@pytest.mark.parametrize("columns", ["Sales, EUR,b", '"Sales, EUR",b', '["Sales, EUR", "b"]'])
def test_columns_can_name_one_with_a_comma(client, columns):
    table = '"Sales, EUR",b,c\n1,2,3\n4,5,7\n9,1,1\n'
    results = client.post("/v1/batch/transform", params={"columns": columns}, content=table).json()["results"]
    assert {name: one.get("series") for name, one in results.items()} == {"Sales, EUR": [1, 4, 9], "b": [2, 5, 1]}


def test_each_series_of_a_batch_may_be_pairs(client):
    series = {"a": [["2024-01-01", 1], ["2024-01-02", 5]], "b": [["2024-03-01", 2], ["2024-04-01", 3]]}
    results = client.post("/v1/batch/transform", json={"series": series}).json()["results"]
    assert {
        name: list(map(list, zip(one["time"], one["series"], strict=True))) for name, one in results.items()
    } == series


def test_a_batch_takes_regressors_from_its_own_series(client):
    other = e(80, 2).tolist()
    named = client.post("/v1/batch/regression?regressors=x", json={"series": {"y": VALUES, "x": other}}).json()
    assert (
        named == client.post("/v1/batch/regression", json={"series": {"y": VALUES}, "regressors": {"x": other}}).json()
    )


@pytest.fixture(scope="module")
def tight():
    limits = Limits(max_body_bytes=20_000, max_values=1000, max_batch_series=30, max_rows=100)
    with TestClient(create_app(Settings(log_level="error"), limits)) as client:
        yield client


def lying_gzip(data):
    return gzip.compress(data) + gzip.compress(b" ")


@pytest.mark.parametrize(
    ("path", "body", "status", "limit"),
    [
        ("acf", b"1\n" * 10_001, 413, "max_body_bytes"),
        ("acf", iter([b"1\n" * 6000] * 2), 413, "max_body_bytes"),
        ("acf", gzip.compress(b"1\n" * 10**6), 413, "max_body_bytes"),
        ("acf", lying_gzip(b"1\n" * 10**6), 413, "max_body_bytes"),
        ("acf", [1] * 1001, 413, "max_values"),
        ("acf", b"1\n2\n" * 501, 413, "max_values"),
        ("acf", b'{"series": [1], "lags": ' + b"[" * 30 + b"]" * 30 + b"}", 413, "max_json_depth"),
        ("acf", b'{"series": ' + b"[" * 3000 + b"]" * 3000 + b"}", 413, "max_json_depth"),
        ("acf?lags=10001", VALUES, 422, "max_lags"),
        ("volatility?lags=501", VALUES, 422, "max_regression_lags"),
        ("fit?order=25,0,0", VALUES, 422, "max_fit_order"),
        ("fit?horizon=10001", VALUES, 422, "max_horizon"),
        ("acf?format=png&width=9000&height=9000", VALUES, 422, "max_plot_pixels"),
        ("simulate?n=100&paths=11", {}, 422, "max_values"),
        ("simulate", {"model": {"ar": [0] * 401}}, 422, "max_model_order"),
        ("batch/acf", {"series": {str(i): [1, 2] for i in range(31)}}, 413, "max_batch_series"),
        ("batch/acf?lags=60", {"series": {"a": VALUES, "b": VALUES}}, 422, "max_rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_limit(tight, path, body, status, limit):
    reply = tight.post(f"/v1/{path}", **{"json" if isinstance(body, list | dict) else "content": body})
    assert (reply.status_code, reply.json()["code"]) == (status, "limit_exceeded")
    assert limit in reply.json()["detail"]
    assert limit in tight.get("/v1/limits").json()


def test_every_analysis_has_a_batch_route():
    paths = {operation.path for operation in OPERATIONS}
    assert all({f"/{name}", f"/batch/{name}"} <= paths for name in ANALYSES)


NUMBERS = st.floats(allow_nan=False, allow_infinity=False).map(repr) | st.integers(-(2**70), 2**70).map(str)
ODD = st.sampled_from(
    [
        "true",
        "7e93",
        '" null,"',
        "1null",
        '"2"',
        '"null"',
        "[]",
        "[1]",
        "[1,2]",
        "{}",
        "1e999",
        "NaN",
        "01",
        "null5",
        "-null",
        "-0",
    ]
)
ARRAY = st.lists(st.one_of(*[NUMBERS | st.just("null")] * 6, ODD), max_size=6).map(lambda items: f"[{','.join(items)}]")
NAMED = st.dictionaries(st.sampled_from(["a", "null", "[b]", "\\u005b"]), ARRAY, max_size=2).map(
    lambda members: "{" + ",".join(f'"{name}":{value}' for name, value in members.items()) + "}"
)
MEMBER = st.one_of(
    ARRAY.map('"series":{}'.format),
    ARRAY.map('"time":{}'.format),
    NAMED.map('"regressors":{}'.format),
    st.sampled_from(
        [
            '"lags":null',
            '"lags":2',
            '"column":"null"',
            '"column":" null,"',
            '"lags":7e93',
            '"column":"[x]"',
            '"transform":["log"]',
            '"transform":[null]',
        ]
    ),
)


@settings(max_examples=500)
@given(ARRAY, st.lists(MEMBER, max_size=3))
def test_lifting_accepts_and_refuses_what_plain_parsing_does(series, members):
    body, limits = ("{" + ",".join([f'"series":{series}', *members]) + "}").encode(), Limits()
    model = next(operation.request for operation in OPERATIONS if operation.path == "/regression")

    def outcome(parse):
        try:
            fields = dict(validate(model, parse(body), [], limits))
        except Refusal as refusal:
            return refusal.detail
        return json.dumps(fields, default=list)

    assert outcome(lambda body: json_body.parse(body, lifted_fields(model), limits)) == outcome(
        lambda body: json_body.parse_plainly(body.replace(b"NaN", b"null"), limits)
    )


def test_a_file_that_curl_has_stripped_of_its_newlines_is_told_which_flag_to_use(client):
    assert "--data-binary" in client.post("/v1/acf", content="date,v2024-01-01,12024-01-02,2").json()["detail"]
    assert "--data-binary" in client.post("/v1/acf", content="1,4,2,8").json()["notes"][0]["message"]
