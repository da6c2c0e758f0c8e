"""How often `diagnose` names a process and its exact order, beside R's `auto.arima` on the same series."""

import argparse
import json
import subprocess
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import signal

from service.domain.modelling.diagnosis.diagnose import Diagnosis, diagnose
from service.domain.series.series import Series

PEER = """
suppressMessages(library(forecast))
series <- jsonlite::fromJSON(file("stdin"), simplifyMatrix = FALSE)
order <- function(y, ic) unname(arimaorder(suppressWarnings(auto.arima(y, ic = ic))))
cat(jsonlite::toJSON(lapply(series, function(y) list(order(y, "aicc"), order(y, "bic")))))
"""
KINDS = [
    *("white noise", "non-normal iid", "GARCH", "AR(1)", "AR(2)", "MA(1)", "MA(2)", "ARMA(1,1)", "random walk"),
    *("walk with drift", "ARIMA(1,1,0)", "ARIMA(0,1,1)", "trend + noise", "trend + AR(1)"),
]
SEASONAL_KINDS = ["seasonal", "seasonal + trend", "long cycle", "two seasons", "seasonal AR(1)", "airline"]
KINDS += SEASONAL_KINDS


class Case(NamedTuple):
    values: np.ndarray
    process: str
    order: tuple[int, int, int] | None  # None where a fixed pattern has several equal forms
    periods: tuple[int, ...] = ()
    seasonal_order: tuple[int, int, int] | None = None

    def is_named_by(self, answer: Diagnosis) -> bool:
        orders = self.order is None or (answer.order, answer.seasonal_order) == (self.order, self.seasonal_order)
        return orders and (answer.process, tuple(map(round, answer.periods))) == (self.process, self.periods)


def draw(kind: str, n: int, random: np.random.Generator) -> Case:
    def signed(low: float, high: float) -> float:
        return random.uniform(low, high) * random.choice([-1, 1])

    def arma(ar: list[float], ma: list[float]) -> np.ndarray:
        return signal.lfilter([1, *ma], [1, *-np.array(ar)], random.normal(size=n + 200))[200:]

    time, last = np.arange(n), signed(0.3, 0.7)
    match kind:
        case "white noise":
            return Case(arma([], []), "white_noise", (0, 0, 0))
        case "non-normal iid":
            draws = random.uniform(-1, 1, n), random.standard_t(4, n), (random.random(n) < 0.3) * 1.0
            return Case(draws[random.integers(3)], "white_noise", (0, 0, 0))
        case "GARCH":
            alpha, persistence, variance = random.uniform(0.1, 0.25), random.uniform(0.88, 0.98), 1.0
            values = random.normal(size=n + 200)
            for t in range(len(values)):
                values[t] *= variance**0.5
                variance = 1 - persistence + alpha * values[t] ** 2 + (persistence - alpha) * variance
            return Case(values[200:], "weak_white_noise", (0, 0, 0))
        case "AR(1)":
            return Case(arma([signed(0.3, 0.9)], []), "ar", (1, 0, 0))
        case "AR(2)":
            return Case(arma([signed(0.2, 0.7) * (1 - last), last], []), "ar", (2, 0, 0))
        case "MA(1)":
            return Case(arma([], [signed(0.3, 0.9)]), "ma", (0, 0, 1))
        case "MA(2)":
            return Case(arma([], [signed(0.2, 0.7) * (1 + last), last]), "ma", (0, 0, 2))
        case "ARMA(1,1)":
            phi = signed(0.4, 0.8)
            return Case(arma([phi], [np.sign(phi) * abs(last)]), "arma", (1, 0, 1))
        case "random walk" | "walk with drift":
            return Case((arma([], []) + signed(0.1, 0.5) * ("drift" in kind)).cumsum(), "random_walk", (0, 1, 0))
        case "ARIMA(1,1,0)":
            return Case(arma([last], []).cumsum(), "integrated", (1, 1, 0))
        case "ARIMA(0,1,1)":
            return Case(arma([], [last]).cumsum(), "integrated", (0, 1, 1))
        case "trend + noise":
            return Case(signed(0.02, 0.5) * time + arma([], []), "trend_stationary", (0, 0, 0))
        case "trend + AR(1)":
            return Case(signed(0.05, 0.5) * time + arma([abs(last)], []), "trend_stationary", (1, 0, 0))

    def pattern(period: int, smooth: bool) -> np.ndarray:
        shape = np.sin(2 * np.pi * time / period) if smooth else random.normal(size=period)[time % period]
        return random.uniform(1, 3) * shape / shape.std()

    period, memory = int(random.choice([4, 7, 12, 24])), random.uniform(0, 0.6)
    between = [0.0] * (period - 1)
    match kind:
        case "seasonal AR(1)":
            return Case(arma([*between, random.uniform(0.5, 0.8)], []), "seasonal", (0, 0, 0), (period,), (1, 0, 0))
        case "airline":
            ma = np.convolve([1, -abs(last)], [1, *between, -random.uniform(0.3, 0.7)])[1:]
            values = signal.lfilter([1], [1, *between, -1], arma([], list(ma)).cumsum()) + 2 * pattern(period, True)
            return Case(values, "seasonal", (0, 1, 1), (period,), (0, 1, 1))
        case "long cycle":
            period = int(random.choice([30, 48, 52, 60]))
        case "two seasons":
            return Case(pattern(7, False) + pattern(60, True) + arma([memory], []), "seasonal", None, (7, 60))
    trend = signed(0.02, 0.5) * time if kind == "seasonal + trend" else 0
    return Case(pattern(period, last > 0) + trend + arma([memory], []), "seasonal", None, (period,))


def peer_orders(cases: list[Case]) -> list[list[list[int]]]:
    body = json.dumps([case.values.tolist() for case in cases])
    return json.loads(subprocess.run(["Rscript", "-e", PEER], input=body, text=True, capture_output=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--lengths", type=int, nargs="+", default=[100, 500, 5000])
    parser.add_argument("--count", type=int, default=100, help="series of each kind")
    parser.add_argument("--peer", type=int, default=0, help="how many of each kind R also gets; it is judged on order")
    parser.add_argument("--misses", action="store_true", help="list the wrong answers")
    options = parser.parse_args()
    for n in options.lengths:
        random, table = np.random.default_rng([options.seed, n]), []
        print(f"\n| n = {n} | diagnose | auto.arima | with BIC |\n|---|---|---|---|")
        for kind in KINDS:
            cases = [draw(kind, n, random) for _ in range(options.count)]
            answers = [diagnose(Series(case.values)) for case in cases]
            pairs = zip(answers, cases, strict=True)
            misses = Counter(
                f"{answer.process}: {answer.name}" for answer, case in pairs if not case.is_named_by(answer)
            )
            row = [1 - misses.total() / len(cases), np.nan, np.nan]
            if options.peer and kind not in SEASONAL_KINDS:
                right = np.array(peer_orders(cases[: options.peer])) == cases[0].order
                row[1:] = right.all(axis=2).mean(axis=0)
            table.append(row)
            print(_line(kind, row), misses.most_common(4) if options.misses else "", flush=True)
        print(_line("all", np.ma.masked_invalid(table).mean(axis=0).filled(np.nan)))


def _line(name: str, shares: list[float]) -> str:
    return f"| {name} | " + " | ".join("" if np.isnan(share) else f"{share:.1%}" for share in shares) + " |"


if __name__ == "__main__":
    main()
