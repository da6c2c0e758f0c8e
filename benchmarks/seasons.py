"""How often `find_seasons` sees a season that is not there, what it finds in real series, and how long it takes."""

import argparse
import time
from collections import Counter

import numpy as np
from scipy.signal import lfilter

from benchmarks import holdouts
from benchmarks.harness import milliseconds, print_row
from service.domain.modelling.seasons.find import find_seasons
from service.domain.series.series import Series


def cycle(random, n):
    radius, angle = random.uniform(0.7, 0.95), 2 * np.pi / random.uniform(4, 30)
    return lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], random.normal(size=n + 200))[200:]


WITHOUT_SEASON = {
    "noise": lambda random, n: random.normal(size=n),
    "t(2) noise": lambda random, n: random.standard_t(2, n),
    "mostly zero": lambda random, n: random.poisson(0.1, n) * 1.0,
    "MA(1)": lambda random, n: lfilter([1, random.uniform(-0.9, 0.9)], [1], random.normal(size=n)),
    "AR(2) cycle": cycle,
    "random walk": lambda random, n: random.normal(size=n).cumsum(),
    "walk + noise": lambda random, n: 0.2 * random.normal(size=n).cumsum() + random.normal(size=n),
    "shift + spikes": lambda random, n: (
        random.normal(size=n) + 10 * (np.arange(n) > random.integers(n)) + 30 * (random.random(n) < 3 / n)
    ),
    "growth": lambda random, n: np.exp(np.linspace(0, 4, n) + 0.05 * random.normal(size=n)),
}


def periods(series):
    return tuple(round(season.period, 2) for season in find_seasons(series))


def false_seasons(repeats):
    random, lengths = np.random.default_rng(0), (30, 100, 500, 3000)
    print_row("False seasons", *(f"n = {n}" for n in lengths), header=True)
    for name, draw in WITHOUT_SEASON.items():
        rates = [np.mean([bool(periods(Series(draw(random, n)))) for _ in range(repeats)]) for n in lengths]
        print_row(name, *(f"{rate:.1%}" for rate in rates))


def real_series():
    print_row("Collection", "With times", "Without", header=True)
    for name, cases in {**holdouts.competitions("report"), "M4 hourly": holdouts.m4_hourly()}.items():
        timed = Counter(periods(case.history) for case in cases)
        bare = Counter(periods(Series(case.history.values)) for case in cases)
        print_row(name, *(", ".join(f"{k}: {v}" for k, v in found.most_common(6)) for found in (timed, bare)))
    for case in holdouts.nab():
        print_row(case.name, str(periods(case.history)), str(periods(Series(case.history.values))))


def speed():
    print_row("Values", "CPU time, no season", "With one", header=True)
    for n, period in ((150, 12), (1440, 24), (1_000_000, 1440)):
        noise, cells = np.random.default_rng(0).normal(size=n), []
        for series in (Series(noise), Series(noise + 2 * np.sin(2 * np.pi * np.arange(n) / period))):
            repeats, started = max(100_000 // n, 2), time.process_time()
            for _ in range(repeats):
                find_seasons(series)
            cells.append(milliseconds((time.process_time() - started) / repeats))
        print_row(f"{n:,}", *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    false_seasons(parser.parse_args().repeats)
    real_series()
    speed()
