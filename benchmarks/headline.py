"""The jobs that have a speed target. Each draws a fresh input, and gives Lagwise's seconds and the peer's."""

import io
import json
import re
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import encode, sample, timed
from benchmarks.holdouts import competitions
from benchmarks.routes import check_agreement, race, requests_for

# Both read a list of series, and print the seconds for each and an answer, after a first run that is not counted.
R_SCRIPT = """
suppressMessages({ library(forecast); library(lmtest) })
series <- jsonlite::fromJSON(file("stdin"), simplifyMatrix = FALSE)
run <- function(y) suppressWarnings(CALL)
once <- function(y) { start <- Sys.time(); found <- run(y); c(as.numeric(Sys.time() - start, units = "secs"), found) }
invisible(run(series[[1]]))
cat(jsonlite::toJSON(lapply(series, function(y) apply(replicate(REPEATS, once(y)), 1, median)), digits = NA))
"""
STATSFORECAST = """
import json, sys, time, numpy
from statsforecast.models import AutoARIMA
def once(y):
    started = time.perf_counter()
    AutoARIMA(season_length=12).fit(numpy.array(y)).predict(18)
    return time.perf_counter() - started, 0
series = json.load(sys.stdin)
once(series[0])
print(json.dumps([once(y) for y in series]))
"""
MONTHLY_SERIES = 10  # in one input
MONTHS = "start=2000-01-01&step=1mo"


def _in_process(command, series):
    text = json.dumps([y.tolist() for y in series])
    return np.array(json.loads(subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout))


def in_r(call, series, repeats=3):
    return _in_process(["Rscript", "-e", R_SCRIPT.replace("CALL", call).replace("REPEATS", str(repeats))], series)


def throughput(server, route, body, seconds=3, connections=8):
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "post.lua"
        script.write_text(
            f'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\nwrk.body = [==[{body.decode()}]==]'
        )
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script, f"{server.url}/v1/{route}"]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in report, report
    return float(re.search(r"Requests/sec:\s+(\S+)", report)[1])


def under_load(ours, theirs):
    """Seconds a request, with 8 connections."""
    race(ours, theirs, "ljung-box", "json", 500, 0.05)
    body = encode("json", sample(500), lags=20)
    return [1 / throughput(server, "ljung-box", body) for server in (ours, theirs)]


def acf_from_arrow(ours, theirs):
    y = sample(10**6)
    pl.DataFrame({"value": y}).write_ipc(file := io.BytesIO())
    own, own_reply = timed(ours, "/v1/acf?lags=40", file.getvalue())
    other, other_reply = timed(theirs, *requests_for("acf", "json", y)[1])
    check_agreement("acf", "json", own_reply, other_reply)
    return own, other


def simulate_to_arrow(ours, theirs):
    forms = (ours, "to arrow"), (theirs, "json")
    return [timed(server, *requests_for("simulate", form, np.empty(10**6))[0])[0] for server, form in forms]


def arma(ours, n, order):
    y = sample(n, (0.5, -0.3), (0.4, 0.25))
    [(other, answer)] = in_r("arima(y, c(2, 0, 2))$loglik" if order else "auto.arima(y)$bic", [y])
    own, reply = timed(ours, "/v1/fit", encode("json", y, order=order), 0.3)
    found = json.loads(reply)
    assert found["log_likelihood"] > answer - 0.01 if order else found["bic"] < answer + 10  # chosen orders may differ
    return own, other


def exact_durbin_watson(ours):
    y = sample(100, (0.1,), ())
    [(other, answer)] = in_r("dwtest(y ~ 1, exact = TRUE)$p.value", [y])
    own, reply = timed(ours, "/v1/durbin-watson", encode("json", y, alternative="positive"), 0.3)
    assert abs(json.loads(reply)["p_value"] - answer) < 5e-3  # R's own error reaches 0.002 at this length
    return own, other


def monthly(ours, path, peer):
    """The mean over some monthly series of the M1 and M3 competitions."""
    cases = competitions("report")["monthly"]
    series = [cases[i].history.values for i in np.random.default_rng().permutation(len(cases))[:MONTHLY_SERIES]]
    other = peer(series)[:, 0].mean()
    return np.mean([timed(ours, path, json.dumps(y.tolist()).encode(), 0.1)[0] for y in series]), other


def _beside(ours, route, other, n, form="json"):
    y = sample(n)
    return [timed(ours, *requests_for(name, form, y)[0])[0] for name in (route, other)]


def _month_of_minutes(ours, query):
    minutes = np.arange(43_200)
    values = 10 * np.sin(2 * np.pi * minutes / 1440) + 5 * (minutes % 10_080 > 7200) + sample(len(minutes))
    body, path = json.dumps(values.tolist()).encode(), "/v1/fit?start=2024-01-01&step=1m"
    return [timed(ours, f"{path}&{options}", body, 0.3)[0] for options in (query, "order=1,0,0&period=none")]


def jobs_without_peer(ours):
    """By name, the function that runs each job once, and gives its seconds and those of a plainer job."""
    return {
        "`durbin-watson`, 100,000 points; `acf`": partial(_beside, ours, "durbin-watson", "acf", 10**5),
        "`ccf`, a million points; `acf`": partial(_beside, ours, "ccf", "acf", 10**6),
        "`diagnose`, a million points; `acf`": partial(_beside, ours, "diagnose", "acf", 10**6),
        "`batch/diagnose`, 2,000 series of 500; `batch/acf`": partial(_beside, ours, "diagnose", "acf", 10**6, "batch"),
        "`fit`, a month of minutes with two cycles; an AR(1)": partial(_month_of_minutes, ours, "period=1d,1w"),
    }


def jobs(ours, theirs, statsforecast):
    """By name, each job's target and the function that runs it once."""

    def served(route, form, n):
        return partial(race, ours, theirs, route, form, n, 1.0)

    airline = partial(in_r, "arima(ts(y, frequency = 12), c(0, 1, 1), c(0, 1, 1))$loglik")
    if statsforecast:
        name, automatic = "statsforecast", partial(_in_process, [statsforecast, "-c", STATSFORECAST])
    else:
        name, automatic = "R", partial(in_r, "auto.arima(ts(y, frequency = 12))$bic", repeats=1)
    airline_path = f"/v1/fit?{MONTHS}&order=0,1,1&seasonal_order=0,1,1"
    return {
        "`ljung-box`, 500 points, under load": (2, partial(under_load, ours, theirs)),
        "`batch/ljung-box`, 1,000 series of 500": (6, served("ljung-box", "batch", 500_000)),
        "`acf`, a million points": (10, served("acf", "json", 10**6)),
        "`acf`, a million points as Arrow": (25, partial(acf_from_arrow, ours, theirs)),
        "`acf`, a CSV of 10,000 rows": (2, served("acf", "csv", 10**4)),
        "`acf`, a CSV of a million rows": (2, served("acf", "csv", 10**6)),
        "`acf`, an xlsx of 10,000 rows": (2, served("acf", "xlsx", 10**4)),
        "`simulate`, a million points": (2.5, served("simulate", "json", 10**6)),
        "`simulate`, a million points as Arrow": (6, partial(simulate_to_arrow, ours, theirs)),
        "`stationarity`, 100,000 points": (80, served("stationarity", "json", 10**5)),
        "`regression`, 500 points": (2, served("regression", "json", 500)),
        "`batch/regression`, 100 series of 500": (2, served("regression", "batch", 50_000)),
        "`ccf`, 10,000 points": (2, served("ccf", "json", 10**4)),
        "`cointegration`, 10,000 points": (2, served("cointegration", "json", 10**4)),
        "`durbin-watson`, 100 points (R)": (2, partial(exact_durbin_watson, ours)),
        "`fit`, ARMA(2,2), 500 points (R)": (3, partial(arma, ours, 500, [2, 0, 2])),
        "`fit`, ARMA(2,2), 16,000 points (R)": (5, partial(arma, ours, 16_000, [2, 0, 2])),
        "`fit`, automatic, 500 points (R)": (8, partial(arma, ours, 500, None)),
        "`fit`, automatic, 16,000 points (R)": (10, partial(arma, ours, 16_000, None)),
        "`fit`, airline model, monthly (R)": (4, partial(monthly, ours, airline_path, airline)),
        f"`fit`, automatic, monthly ({name})": (10, partial(monthly, ours, f"/v1/fit?{MONTHS}", automatic)),
        f"`forecast`, monthly ({name})": (5, partial(monthly, ours, f"/v1/forecast?{MONTHS}&horizon=18", automatic)),
    }
