"""Inputs on which statsmodels, R or a plain FastAPI service go wrong. Figures are from R 4.2.2 and mpmath."""

import numpy as np
import pytest
from statsmodels.datasets import macrodata

from tests.series import ar, e, reference_file

ROUTES = [
    "acf",
    "ljung-box",
    "durbin-watson",
    "regression",
    "stationarity",
    "volatility",
    "spectrum",
    "fit",
    "diagnose",
]


@pytest.fixture
def ask(client):
    def post(route, values, status=200, **options):
        reply = client.post(f"/v1/{route}", json={"series": np.asarray(values, float).tolist(), **options})
        assert reply.status_code == status, reply.text
        return reply.json()

    return post


def near(expected, rel=1e-6):
    return pytest.approx(expected, rel=rel, abs=0)


def pair(test):
    return test["statistic"], test["p_value"]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("values", "transform"),
    [
        ([0.1] * 30, []),
        (1e6 + 0.1 * np.arange(60), ["diff"]),
        (np.cumsum([0.1] * 5000), ["detrend"]),
        (1.07 ** np.arange(90), ["log", "diff"]),
        (1.07 ** np.arange(90), ["pct_change"]),
        ([0.1, 0.7] * 20, ["center", "abs"]),
        ([0.1, 0.2, 0.7] * 20, ["rolling_sum:3"]),
        (np.sin(np.arange(120) * np.pi / 6).round(14) + 5, ["diff:12"]),
    ],
    ids=lambda value: ",".join(map(str, value[:2])),
)
def test_a_constant_series_is_refused(ask, route, values, transform):
    assert ask(route, values, 422, transform=transform)["code"] == "constant_series"


def test_rounding_is_not_taken_for_a_result(ask):
    line = 3 + 0.1 * np.arange(100)
    assert ask("durbin-watson", line, 422, trend="linear")["code"] == "constant_series"
    for trend in ("constant", "linear"):
        for offset in (0, 1e9):
            assert ask("stationarity", line + offset, 422, trend=trend)["code"] == "deterministic_series"


def test_no_degrees_of_freedom(ask):
    assert ask("ljung-box", e(30, 1), 422, lags=2, model_df=2)["code"] == "no_degrees_of_freedom"
    for route in ("ljung-box", "acf", "volatility", "regression"):
        assert ask(route, e(30, 1), 422, lags=30)["code"] == "too_many_lags"


def test_tiny_p_values(ask):
    assert pair(ask("ljung-box", range(1, 51), lags=5)) == near((187.268388, 1.498443e-38))
    long = ask("ljung-box", range(1, 401), lags=5)
    assert (long["statistic"], long["log10_p_value"]) == near((1935.18862, -415.8653))


def test_pacf_stays_in_range(ask):
    pacf = [row["pacf"] for row in ask("acf", [1, 2, 3, 4, 3, 2] * 2, lags=5)["rows"]]
    assert pacf == pytest.approx([0.386364, -0.656345, -0.484498, 0.038498, -0.214906], abs=1e-6)


@pytest.mark.parametrize(
    ("phi", "n", "alternative", "expected"),
    [
        (0.2, 180, "positive", (1.609866, 0.003238521)),
        (0.8, 100, "positive", (0.706398, 3.338775e-14)),
        (-0.5, 100, "two_sided", (3.058734, 1.646666e-8)),
    ],
)
def test_exact_durbin_watson(ask, phi, n, alternative, expected):
    assert pair(ask("durbin-watson", ar(phi, e(n, 1)), trend="linear", alternative=alternative)) == near(expected)


def test_a_level_is_not_taken_for_residuals(ask):
    for options in ({}, {"n_regressors": 1}):
        assert ask("durbin-watson", e(50, 1) + 100, **options)["statistic"] == near(2.164694)


def test_kpss_is_not_clipped(ask):
    assert pair(ask("stationarity", e(100, 1), kpss_lags=4)["kpss"]) == near((0.141492, 0.4166), 1e-4)
    line = ask("stationarity", np.arange(1, 101) + 1e-3 * e(100, 1), kpss_lags=4)
    assert pair(line["kpss"]) == near((2.101006, 7.58e-6), 1e-3)


def test_adf_with_an_offset(ask):
    assert ask("stationarity", ar(0.5, e(100, 4)) + 1e8, adf_lags=1)["adf"]["statistic"] == near(-5.0126178)


@pytest.mark.parametrize("scale", [1e-150, 1e-6, 1, 1e150])
def test_arch_lm_at_any_scale(ask, scale):
    values = e(200, 7) * np.repeat([1, 4, 1, 4], 50) * scale
    assert pair(ask("volatility", values, lags=4)["arch_lm"]) == near((12.259869, 0.0155199))


def unit_free(reply):
    """The statistics and correlations anywhere in a reply."""
    if isinstance(reply, dict):
        own = [
            value or 0 for name, value in reply.items() if name in ("statistic", "acf", "pacf", "rho", "share", "acf_1")
        ]
        return own + unit_free(list(reply.values()))
    return [value for item in reply for value in unit_free(item)] if isinstance(reply, list) else []


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (1e150, 0), (1e-290, 0), (1e290, 0), (1, 1e9)])
def test_no_result_depends_on_units_or_level(ask, route, scale, offset):
    y = ar(0.5, e(150, 3))
    assert unit_free(ask(route, y * scale + offset)) == pytest.approx(unit_free(ask(route, y)), rel=1e-4, abs=1e-6)


def test_standard_errors_with_ar1_errors(ask):
    reply = ask("regression", 2 + 0.5 * np.arange(1, 41) + ar(0.8, e(40, 3)), trend="linear", errors="ar1")
    assert [reply["rho"], *(row["estimate"] for row in reply["rows"])] == near([0.581257, 1.065706, 0.507386], 1e-4)
    assert [reply["rho_std_error"], *(row["std_error"] for row in reply["rows"])] == near([0.128, 0.681, 0.0286], 5e-3)


@pytest.mark.parametrize("item", ["1e999", "true", '"2"', "[2]", "{}", "-Infinity"])
@pytest.mark.parametrize("form", ['{{"series": [1, 3, null, {}, 4]}}', "[1, 3, null, {}, 4]"])
def test_what_is_not_a_number_is_refused_with_its_position(client, form, item):
    reply = client.post("/v1/acf", content=form.format(item))
    assert (reply.status_code, reply.headers["content-type"]) in [
        (400, "application/problem+json"),
        (422, "application/problem+json"),
    ]
    assert "series[3]" in reply.text or "position" in reply.text


@pytest.mark.parametrize(
    "body", [{"series": ["x" * 50] * 10_000}, {"series": [1], **{f"{'é' * 900}{i}": 1 for i in range(2000)}}]
)
def test_an_error_is_small(client, body):
    reply = client.post("/v1/acf", json=body)
    assert (reply.status_code, len(reply.content) < 4000) == (422, True)


def upload(client, name, path):
    reply = client.post(path, files={"file": reference_file(name).read_bytes()})
    assert reply.status_code == 200, reply.text
    return reply.json()


def test_sp500_returns(client):
    query = "column=Close&transform=log,diff"
    acf = upload(client, "sp500.csv", f"/v1/acf?{query}&lags=3")
    assert (acf["data"]["n"], acf["mean"], acf["std_dev"]) == near((16_615, 0.0002857675405, 0.009727441217), 1e-9)
    assert [row["acf"] for row in acf["rows"]] == near([0.0286132024, -0.0419233007, 0.0007725057], 1e-7)
    box = upload(client, "sp500.csv", f"/v1/ljung-box?{query}&lags=20")
    assert (*pair(box), box["robust"]["statistic"]) == near((105.6540953, 1.209581e-13, 24.742996))
    assert box["robust"]["reject"] is False
    assert "changing variance" in box["conclusion"]
    assert "tiny" in box["conclusion"]
    memory = upload(client, "sp500.csv", f"/v1/acf?{query},center,abs&lags=200")["rows"]
    assert [memory[lag - 1]["acf"] for lag in (1, 100, 200)] == near([0.2465506, 0.1101262, 0.0636102])
    assert upload(client, "sp500.csv", f"/v1/volatility?{query}&lags=200")["rows"][-1]["acf_abs"] == near(0.0636102)


@pytest.mark.parametrize(
    ("query", "coefficients", "watson"),
    [
        ("column=comsales&regressors=indsales", [-1.4547500414, 0.1762828115], (0.7347256335, 0.0003496737)),
        ("column=indsales&regressors=comsales", [8.420664882, 5.665852705], (0.7385177248, 0.0003673764)),
    ],
)
def test_blaisdell(client, query, coefficients, watson):
    assert pair(upload(client, "blaisdell.csv", f"/v1/durbin-watson?{query}")) == near(watson)
    reply = upload(client, "blaisdell.csv", f"/v1/regression?{query}&lags=5")
    assert [row["estimate"] for row in reply["rows"]] == near(coefficients, 1e-9)
    if "column=comsales" in query:
        by_lag = [row["statistic"] for row in reply["ljung_box"]["rows"]]
        assert by_lag == near([9.075157, 10.763891, 11.189780, 17.279587, 28.897564])


def test_a_regression_is_called_spurious_only_at_its_own_alpha(client):
    """statsmodels: coint(log(realcons), log(realgdp))."""
    file = macrodata.load_pandas().data[["realcons", "realgdp"]].to_csv(index=False)
    query = "column=realcons&regressors=realgdp&transform=log"
    test = client.post(f"/v1/cointegration?{query}", content=file).json()["engle_granger"]
    assert pair(test) == near((-3.535114, 0.02940701))
    for alpha, doubted in ((0.05, False), (0.01, True)):
        reply = client.post(f"/v1/regression?{query}&transform_regressors=true&alpha={alpha}", content=file)
        assert ("spurious_regression" in reply.text) is doubted


def test_two_series_are_matched_by_time(client):
    """A long table, newest first, in which the leader starts later and has a gap."""
    x, days = e(92, 1).cumsum(), np.datetime64("2024-01-01") + np.arange(90)
    lines = [f"{day},sales,{value}" for day, value in zip(days, x[:-2] + 0.1 * e(90, 2), strict=True)]
    lines += [f"{day},visits,{value}" for t, (day, value) in enumerate(zip(days, x[2:], strict=True)) if 9 < t != 40]
    file = "\n".join(["day,metric,value", *reversed(lines)])
    reply = client.post("/v1/ccf?column=sales&other=visits", content=file).json()
    assert "'visits' leads 'sales' by 2 steps (2 days)" in reply["conclusion"]
    assert (reply["data"]["start"], reply["data"]["n"]) == ("2024-01-11", 80)


@pytest.mark.parametrize("route", ["ccf?other=b", "cointegration?regressors=b"])
def test_series_that_never_overlap_are_refused(client, route):
    days = np.datetime64("2024-01-01") + np.arange(60)
    lines = [
        f"{day},{value}," if t < 30 else f"{day},,{value}"
        for t, (day, value) in enumerate(zip(days, e(60, 1), strict=True))
    ]
    reply = client.post(f"/v1/{route}&column=a", content="\n".join(["day,a,b", *lines]))
    assert (reply.status_code, reply.json()["code"]) == (422, "no_overlap")
