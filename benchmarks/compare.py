"""Lagwise beside its peers, one worker each, on fresh inputs, with their answers compared. Needs wrk and R.

python -m benchmarks.compare           the headline jobs
python -m benchmarks.compare --wide    every route through every form, at three sizes
"""

import argparse
import io
import json
import math
import re
import statistics
import subprocess
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.tsa.stattools import acf

from benchmarks.harness import encode, megabytes, milliseconds, peer, print_row, reset_peak, sample, timed
from tests.servers import running

MODEL = {"ar": [0.6], "ma": [0.3]}
# For each route: its options, and the number in Lagwise's reply that the peer's `check` must equal.
ROUTES = {
    "simulate": ({}, None),
    "theory": ({}, lambda reply: reply["rows"][0]["acf"]),
    "transform": ({}, lambda reply: reply["series"][0]),
    "acf": ({"lags": 40}, lambda reply: reply["rows"][0]["acf"]),
    "ljung-box": ({"lags": 20}, lambda reply: reply["statistic"]),
    "durbin-watson": ({"trend": "linear"}, lambda reply: reply["statistic"]),
    "regression": ({"trend": "linear", "lags": 10}, lambda reply: reply["breusch_godfrey"]["statistic"]),
    "stationarity": ({}, lambda reply: reply["adf"]["statistic"]),
    "volatility": ({"lags": 10}, lambda reply: reply["arch_lm"]["statistic"]),
    "spectrum": ({}, lambda reply: reply["rows"][0]["frequency"]),
    "fit": ({"order": [1, 0, 1]}, lambda reply: reply["log_likelihood"]),
    "diagnose": ({}, None),
}
TABLES = ("csv", "records", "prometheus", "xlsx")
OUTPUTS = ("rows", "to csv", "svg", "png")
FORMS = ("json", "gaps", "times", *TABLES, "batch", *OUTPUTS, "many lags")
R_SCRIPT = """
suppressMessages({ library(forecast); library(lmtest) })
y <- scan(file("stdin"), quiet = TRUE)
run <- function() suppressWarnings(CALL)
found <- run(); found <- run()
options(digits = 15)
cat(median(replicate(3, { start <- Sys.time(); run(); as.numeric(Sys.time() - start, units = "secs") })), found)
"""
# The route, its options, R's call, and whether a reply agrees with R's answer. Chosen orders may differ.
R_JOBS = {
    "arima": (
        "fit",
        {"order": [2, 0, 2]},
        "arima(y, c(2, 0, 2))$loglik",
        lambda reply, r: reply["log_likelihood"] > r - 0.01,
    ),
    "auto.arima": ("fit", {}, "auto.arima(y)$bic", lambda reply, r: reply["bic"] < r + 10),
    "dwtest": (
        "durbin-watson",
        {"alternative": "positive"},
        "dwtest(y ~ 1, exact = TRUE)$p.value",
        lambda reply, r: abs(reply["p_value"] - r) < 5e-3,  # R's own error reaches 0.002 at this length
    ),
}


def check_agreement(route, form, ours, theirs):
    ours, theirs, pick = json.loads(ours), json.loads(theirs), ROUTES[route][1]
    if route == "simulate":  # the two draw different noise
        path = np.array(ours["paths"][0])
        assert math.isclose(path.var(), theirs["check"], rel_tol=15 / math.sqrt(len(path))), route
        return
    pairs = [(ours["results"][name], theirs[name]) for name in theirs] if form == "batch" else [(ours, theirs)]
    for one, other in pairs:
        agree = (
            pick(one) > other["check"] - 0.01
            if route == "fit"
            else math.isclose(pick(one), other["check"], rel_tol=1e-7)
        )
        assert agree, (route, form, pick(one), other["check"])


def requests_for(route, form, y):
    """The path and body for Lagwise, and for the peer."""
    options = dict(ROUTES[route][0])
    if form in OUTPUTS:
        options["format"] = form.removeprefix("to ")
    elif form == "many lags":
        options["lags"] = min(len(y) // 4, 200 if route in ("regression", "volatility") else 2000)
    if route in ("simulate", "theory"):
        size = {"n": len(y)} if route == "simulate" else {"lags": min(len(y) // 5, 2000)}
        return [(f"/v1/{route}", json.dumps({"model": MODEL, **options, **size}).encode())] * 2
    if form in TABLES:
        query = "&".join(f"{name}={str(value).strip('[]').replace(' ', '')}" for name, value in options.items())
        body = encode(form, y)
        return (f"/v1/{route}?{query}", body), (f"/{form}/{route}?{query}", body)
    return [
        (f"/v1/{'batch/' * (form == 'batch')}{route}", encode(form if form in FORMS[:8] else "json", y, **options))
    ] * 2


def race(ours, theirs, route, form, n, seconds=1.0):
    """Seconds for Lagwise and for the peer (None where it has no such route), and Lagwise's peak megabytes."""
    own_request, other_request = requests_for(route, form, sample(n))
    idle = reset_peak(ours.workers[0])
    own, own_reply = timed(ours, *own_request, seconds)
    peak = megabytes(ours.workers[0], "VmHWM") - idle
    # statsmodels takes minutes, or gigabytes, for these.
    if route == "diagnose" or (n > 10**5 and route in ("fit", "stationarity") and (form != "batch" or route == "fit")):
        return own, None, peak
    other, other_reply = timed(theirs, *other_request, seconds)
    if form not in (*OUTPUTS, "gaps"):  # with gaps the peers compute something else
        check_agreement(route, form, own_reply, other_reply)
    return own, other, peak


def throughput(server, body, seconds=5, connections=8, route="ljung-box"):
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "post.lua"
        script.write_text(
            f'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\nwrk.body = [==[{body.decode()}]==]'
        )
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script, f"{server.url}/v1/{route}"]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in report, report
    return float(re.search(r"Requests/sec:\s+(\S+)", report)[1])


def race_r(ours, n, route, options, call, agree):
    """The median over five fresh series of each side's time. R is timed inside its own process."""
    times = []
    for _ in range(5):
        y = sample(n, (0.5, -0.3), (0.4, 0.25)) if route == "fit" else sample(n, (0.1,), ())
        command, text = ["Rscript", "-e", R_SCRIPT.replace("CALL", call)], "\n".join(map(repr, y.tolist()))
        printed = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
        other, answer = map(float, printed.split())
        own, reply = timed(ours, f"/v1/{route}", encode("json", y, **options), 0.3)
        assert agree(json.loads(reply), answer), (call, n)
        times.append((own, other))
    return map(statistics.median, zip(*times, strict=True))


def headline(ours, theirs):
    def show(job, own, other, target):
        print_row(job, milliseconds(own), milliseconds(other), f"{other / own:.1f}x", f"{target}x")

    print_row("Job", "Lagwise", "Peer", "Ratio", "Target", header=True)
    race(ours, theirs, "ljung-box", "json", 500, 0.2)
    body = encode("json", sample(500), lags=20)
    own, other = map(
        statistics.median, zip(*([throughput(one, body, 3) for one in (ours, theirs)] for _ in range(3)), strict=True)
    )
    print_row(
        "`ljung-box`, 500 points, 20 lags, 8 connections",
        f"{own:,.0f}/s",
        f"{other:,.0f}/s",
        f"{own / other:.1f}x",
        "2x",
    )
    for job, route, form, n, target in (
        ("`acf`, a million points, 40 lags", "acf", "json", 10**6, 10),
        ("`acf`, a million-row CSV with times", "acf", "csv", 10**6, 2),
        ("`simulate`, ARMA(1,1), a million points", "simulate", "json", 10**6, 2.5),
        ("`stationarity`, 100,000 points", "stationarity", "json", 10**5, 10),
        ("`batch/ljung-box`, 1,000 series of 500", "ljung-box", "batch", 500_000, 4),
    ):
        show(job, *race(ours, theirs, route, form, n, 3)[:2], target)
    for job, n, route, target in (
        ("`fit`, ARMA(2,2)", 500, "arima", 2),
        ("`fit`, ARMA(2,2)", 16_000, "arima", 5),
        ("`fit`, automatic order", 500, "auto.arima", 2),
        ("`fit`, automatic order", 16_000, "auto.arima", 5),
        ("`durbin-watson`, exact p-value", 100, "dwtest", 2),
    ):
        show(f"{job}, {n:,} points, against R's `{route}`", *race_r(ours, n, *R_JOBS[route]), target)
    for route, n in (("durbin-watson", 10**5), ("diagnose", 10**6)):
        y = sample(n)
        own, plain = (timed(ours, *requests_for(name, "json", y)[0], 2)[0] for name in (route, "acf"))
        print(f"\n`{route}` on {n:,} points: {milliseconds(own)}, {own / plain:.1f} times `acf` (target: at most 20).")
    path, table = requests_for("acf", "csv", sample(10**6))[0]
    alone = timeit.repeat(lambda: acf(pd.read_csv(io.BytesIO(table), parse_dates=["time"]).value, nlags=40), number=1)
    own, other = timed(ours, path, table, 2)[0], statistics.median(alone)
    print(f"\nThe CSV: {milliseconds(own)}; the peer's calls with no HTTP, {milliseconds(other)} ({other / own:.1f}x).")
    with running(workers=2) as pair:
        time.sleep(5)  # for the second worker
        for route, request in (("ljung-box", body), ("fit", encode("json", sample(500), order=[2, 0, 2]))):
            one, two = (statistics.median(throughput(s, request, 3, 16, route) for _ in range(3)) for s in (ours, pair))
            print(f"\n`{route}`, 500 points, 16 connections: {one:,.0f}/s on one worker, {two:,.0f}/s on two.")


def applies(route, form, n):
    if route in ("simulate", "theory"):
        return form in ("json", *OUTPUTS) and (route == "simulate" or n <= 10**4)
    return form != "many lags" or "lags" in ROUTES[route][0]


def wide(ours, theirs, routes, forms, sizes):
    print(f"An empty GET takes {milliseconds(timed(theirs, '/readyz', None)[0])} on the peer, with this client.")
    for n in sizes:
        print(f"\n{n:,} points: Lagwise's milliseconds, and how many times longer the peer takes\n")
        print_row("Route", *forms, "Peak MB", header=True)
        for route in routes:
            cells, peaks = [], [0.0]
            for form in forms:
                # A workbook's cost is in reading it, so at full size one route stands for all.
                if not applies(route, form, n) or (form == "xlsx" and n > 10**5 and route != "acf"):
                    cells.append("")
                    continue
                own, other, peak = race(ours, theirs, route, form, n, 0.25)
                cells.append(milliseconds(own).removesuffix(" ms") + (f" ({other / own:.1f}x)" if other else ""))
                peaks.append(peak)
            print_row(f"`{route}`", *cells, f"{max(peaks):.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--wide", action="store_true")
    parser.add_argument("--routes", nargs="+", default=list(ROUTES), choices=ROUTES, metavar="ROUTE")
    parser.add_argument("--forms", nargs="+", default=FORMS, choices=FORMS, metavar="FORM")
    parser.add_argument("--sizes", nargs="+", default=[100, 10**4, 10**6], type=int)
    options = parser.parse_args()
    with running() as ours, peer() as theirs:
        if options.wide:
            wide(ours, theirs, options.routes, options.forms, options.sizes)
        else:
            headline(ours, theirs)


if __name__ == "__main__":
    main()
