"""How many real series get a model, how well its intervals cover, and the speed of seasonal fits beside the peers."""

import argparse
import json
import statistics
import subprocess
from collections import Counter

import numpy as np

from benchmarks.harness import milliseconds, print_row, sample, timed
from benchmarks.holdouts import competitions
from service.domain.modelling.diagnosis.diagnose import diagnose
from service.domain.modelling.fitting.fit import fit
from service.domain.series.preparation import prepare
from tests.servers import running

R = """
suppressMessages(library(forecast))
series <- lapply(jsonlite::fromJSON(file("stdin"), simplifyMatrix = FALSE), ts, frequency = 12)
seconds <- function(job, times) sapply(series, function(y) system.time(for (i in 1:times) job(y))[["elapsed"]] / times)
airline <- function(y) arima(y, c(0, 1, 1), c(0, 1, 1))
invisible(airline(series[[1]]))
cat(jsonlite::toJSON(list(airline = seconds(airline, 10), automatic = seconds(auto.arima, 1)), digits = NA))
"""
STATSFORECAST = """
import json, sys, time, numpy
from statsforecast.models import AutoARIMA
def seconds(y):
    started = time.perf_counter()
    AutoARIMA(season_length=12).fit(numpy.array(y))
    return time.perf_counter() - started
series = json.load(sys.stdin)
seconds(series[0])
print(json.dumps([seconds(y) for y in series]))
"""


def shares(half, every):
    print_row("Series", "Count", "Get a model", "Pass the checks", "`fit` agrees", "95% intervals cover", header=True)
    for group, cases in competitions(half).items():
        counts, covered = Counter(), []
        for case in [case for case in cases if case.history.n >= 20][::every]:
            answer = diagnose(case.history)
            counts.update(all=1, model=answer.model is not None, passes=answer.passes_checks)
            if answer.model:
                counts["agrees"] += fit(prepare(case.history, answer.suggested_transform)).model == answer.model
                rows = fit(case.history, horizon=len(case.future)).forecast
                covered.append(np.mean([row.lower <= y <= row.upper for row, y in zip(rows, case.future, strict=True)]))
        columns = [counts[name] / counts["all"] for name in ("model", "passes", "agrees")]
        print_row(group, str(counts["all"]), *(f"{share:.1%}" for share in (*columns, np.mean(covered))))


def peer_seconds(command, series):
    return json.loads(
        subprocess.run(command, input=json.dumps(series), text=True, capture_output=True, check=True).stdout
    )


def speed(count, statsforecast_python):
    monthly = competitions("report")["monthly"]
    series = [monthly[i].history.values.tolist() for i in np.random.default_rng().permutation(len(monthly))[:count]]
    r = peer_seconds(["Rscript", "-e", R], series)
    peers = [("airline model", "`arima`", r["airline"]), ("automatic choice", "`auto.arima`", r["automatic"])]
    if statsforecast_python:
        peers.append(
            ("automatic choice", "`AutoARIMA`", peer_seconds([statsforecast_python, "-c", STATSFORECAST], series))
        )
    queries = {"airline model": "&order=0,1,1&seasonal_order=0,1,1", "automatic choice": ""}
    minutes = np.arange(43_200)
    month = 10 * np.sin(2 * np.pi * minutes / 1440) + 5 * (minutes % 10_080 > 7200) + sample(len(minutes))
    with running({"LAGWISE_LOG_LEVEL": "error"}) as server:

        def seconds(query, values):
            return timed(server, f"/v1/fit?{query}", json.dumps(values).encode(), seconds=0.2)[0]

        print_row("Monthly series", "Lagwise", "Peer", "Its time", "Ratio of totals", "Median ratio", header=True)
        for job, peer, theirs in peers:
            ours = [seconds(f"start=2000-01-01&step=1mo{queries[job]}", values) for values in series]
            ratios = sum(theirs) / sum(ours), statistics.median(np.divide(theirs, ours))
            times = milliseconds(np.mean(ours)), peer, milliseconds(np.mean(theirs))
            print_row(job, *times, *(f"{ratio:.1f}x" for ratio in ratios))
        print_row("A month of minutes", "Time", header=True)
        for query in (
            "order=1,0,0&period=none",
            "order=1,0,0",
            "order=1,0,0&period=1d,1w",
            "period=1d,1w",
            "horizon=0",
        ):
            print_row(f"`{query}`", milliseconds(seconds(f"start=2024-01-01&step=1m&{query}", month.tolist())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["shares", "speed"])
    parser.add_argument("--half", choices=["tune", "report"], default="report")
    parser.add_argument("--every", type=int, default=1, help="take one series in so many")
    parser.add_argument("--count", type=int, default=30, help="series to time")
    parser.add_argument("--statsforecast", metavar="PYTHON", help="an interpreter that has statsforecast")
    options = parser.parse_args()
    if options.study == "shares":
        shares(options.half, options.every)
    else:
        speed(options.count, options.statsforecast)


if __name__ == "__main__":
    main()
