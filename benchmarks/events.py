"""How well `events` finds what happened, and how seldom it invents something.

    python -m benchmarks.events [incidents] [changes] [clean] [power] [latest] [outages] [batch] [lengths] [--runs N]

`incidents` and `changes` read LAGWISE_REFERENCE_DATA. Their files are dealt alternately, in the order of their
names, into two parts. `batch` needs R with the forecast package.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
import time

import numpy as np
from scipy.signal import lfilter

from benchmarks.harness import Client, milliseconds, print_row, processor_seconds
from benchmarks.holdouts import reference_data
from service import tables
from service.domain.modelling.decomposition.decompose import decompose
from service.domain.modelling.decomposition.event import LASTING
from service.domain.modelling.decomposition.report import events
from service.domain.series.series import Series
from service.domain.series.step import Step
from service.settings import Limits
from tests.series import every_step
from tests.servers import running

MARGIN = 5
LENGTHS = (30, 100, 400, 1440)


def parts(scores):
    names = sorted(scores)
    for part, chosen in (("First", names[::2]), ("Second", names[1::2]), ("Both", names)):
        yield part, np.array([scores[name] for name in chosen])


def incident_counts(series, windows):
    """Windows hit, events outside every window, and windows."""
    peaks = series.time.points[[event.peak for event in decompose(series).events if event.kind != "gap"]]
    inside = np.array([(peaks >= np.datetime64(start)) & (peaks <= np.datetime64(end)) for start, end in windows])
    inside = inside.reshape(len(windows), len(peaks))
    return inside.any(axis=1).sum(), (~inside.any(axis=0)).sum(), len(windows)


def change_f1(found, annotations):
    """Van den Burg and Williams (2020): position 0 counts as a change, and each found one can match only once."""
    found = {0, *found}

    def matches(marked):
        unused = set(found)
        for position in sorted(marked):
            near = [one for one in unused if abs(one - position) <= MARGIN]
            if near:
                unused.remove(min(near, key=lambda one: abs(one - position)))
        return len(found) - len(unused)

    marks = [{0, *marked} for marked in annotations]
    precision = matches(set().union(*marks)) / len(found)
    recall = np.mean([matches(marked) / len(marked) for marked in marks])
    return 2 * precision * recall / (precision + recall)


def ar(coefficients, shocks):
    return lfilter([1], [1, *(-a for a in coefficients)], shocks)


def garch(shocks):
    variance, values = 1.0, []
    for shock in shocks.tolist():
        values.append(shock * variance**0.5)
        variance = 0.05 + 0.1 * values[-1] ** 2 + 0.85 * variance
    return np.array(values)


def seasonal_walk(shocks, smoothing):
    return lfilter([1, *[0] * 11, -smoothing], [1, *[0] * 11, -1], shocks) + 5 * wave(len(shocks), 12)


def wave(n, period):
    return np.sin(2 * np.pi * np.arange(n) / period)


def traffic(random, n):
    """Hourly hits: a tenth as many at night as at noon, and half as many at weekends."""
    usual = 300 * (1 + 0.85 * wave(n, 24)) * np.where(np.arange(n) // 24 % 7 > 4, 0.5, 1)
    return random.poisson(usual * np.exp(0.05 * ar([0.7], random.normal(size=n)))).astype(float)


def proportional(random, n):
    return np.exp(0.7 * wave(n, 12 if n < 200 else 24) + 0.2 * random.normal(size=n))


# Each takes a generator and a length. The innovations of the first nine have a standard deviation of 1.
CLEAN = {
    "Gaussian": lambda random, n: random.normal(size=n),
    "t(4)": lambda random, n: random.standard_t(4, n) / 2**0.5,
    "GARCH": lambda random, n: garch(random.normal(size=n + 100))[100:],
    "AR(1), 0.6": lambda random, n: ar([0.6], random.normal(size=n + 100))[100:],
    "AR(1), 0.9": lambda random, n: ar([0.9], random.normal(size=n + 100))[100:],
    "Random walk": lambda random, n: random.normal(size=n).cumsum(),
    "Seasonal": lambda random, n: 10 * wave(n, 12 if n < 200 else 24) + random.normal(size=n),
    "Five cycles, AR": lambda random, n: 10 * wave(n, n // 5) + ar([0.5], random.normal(size=n)),
    "Trend": lambda random, n: 0.5 * np.arange(n) + random.normal(size=n),
    "AR(2) cycle": lambda random, n: ar([1.4, -0.7], random.normal(size=n + 100))[100:],
    "Walk with t(4) steps": lambda random, n: (0.3 + random.standard_t(4, n)).cumsum(),
    "Walk in noise": lambda random, n: 0.3 * random.normal(size=n).cumsum() + random.normal(size=n),
    "Twice integrated": lambda random, n: random.normal(size=n).cumsum().cumsum(),
    "Exponential": lambda random, n: np.exp(3 * np.arange(n) / n + 0.03 * random.normal(size=n)),
    "Geometric walk": lambda random, n: np.exp((2 / n + 0.4 / n**0.5 * random.normal(size=n)).cumsum()),
    "Growing season": lambda random, n: np.linspace(1, 4, n) * (1 + 0.3 * wave(n, 12) + 0.03 * random.normal(size=n)),
    "Airline model": lambda random, n: seasonal_walk(lfilter([1, -0.4], [1, -1], random.normal(size=n + 48)), 0.6)[48:],
    "Seasonal walk": lambda random, n: seasonal_walk(random.normal(size=n + 48), 0)[48:],
    "Counts, mean 3": lambda random, n: random.poisson(3, n).astype(float),
    "Counts, mostly 0": lambda random, n: random.poisson(0.05, n).astype(float),
    "Seasonal counts": lambda random, n: random.poisson(20 + 19 * wave(n, 24)).astype(float),
    "Proportional noise": proportional,
    "Growing noise": lambda random, n: np.linspace(1, 10, n) * (1 + 0.08 * random.normal(size=n)),
    "Saturating": lambda random, n: np.minimum(90 + 20 * wave(n, min(n // 5, 48)) + 3 * random.normal(size=n), 100),
    "Walk with gaps": lambda random, n: np.where(np.arange(n) * 10 // n == 4, np.nan, random.normal(size=n).cumsum()),
}

BACKGROUNDS = ("Gaussian", "AR(1), 0.6", "Random walk", "Seasonal", "Trend")
# Each takes the positions less the event's own, and gives what to add, in standard deviations of the innovations.
PLANTED = {
    ("spike", "6 sd"): lambda since, random: 6.0 * (since == 0),
    ("spike", "10 sd"): lambda since, random: 10.0 * (since == 0),
    ("burst", "8 sd for 5 steps"): lambda since, random: 8.0 * ((since >= 0) & (since < 5)),
    ("level_shift", "2 sd"): lambda since, random: 2.0 * (since >= 0),
    ("level_shift", "10 sd"): lambda since, random: 10.0 * (since >= 0),
    ("trend_break", "40 sd over the length"): lambda since, random: 40 * np.maximum(since, 0) / len(since),
    ("variance_shift", "1 to 3 sd"): lambda since, random: 8**0.5 * (since >= 0) * random.normal(size=len(since)),
}


def incidents(runs):
    folder, limits, counts = reference_data() / "nab", Limits(), {}
    for name, windows in json.loads((folder / "windows.json").read_text()).items():
        table = tables.read_table(gzip.decompress((folder / name).read_bytes()), limits)
        counts[name] = incident_counts(tables.select(table, limits, None, None, []), windows)
    print_row("NAB part", "Windows hit", "False events", "Windows", "F1", header=True)
    for part, rows in parts(counts):
        hits, false, windows = rows.sum(axis=0)
        print_row(part, str(hits), str(false), str(windows), f"{2 * hits / (hits + false + windows):.2f}")


def changes(runs):
    scores = {}
    for name, case in json.loads((reference_data() / "change_points.json").read_text()).items():
        found = decompose(Series(np.array(case["series"], dtype=float))).events
        starts = [event.start for event in found if event.kind in LASTING]
        scores[name] = change_f1(starts, case["changes"]), change_f1([], case["changes"])
    print_row("Change points, part", "F1", "Of reporting nothing", header=True)
    for part, rows in parts(scores):
        print_row(part, *(f"{mean:.2f}" for mean in rows.mean(axis=0)))


def rates(title, names, runs, trial):
    """A table of how often `trial(name, generator, length)` is true."""
    print_row(title, *(f"{n:,} values" for n in LENGTHS), header=True)
    for name in names:
        generators = {n: np.random.default_rng([14, n]) for n in LENGTHS}
        shares = [np.mean([trial(name, random, n) for _ in range(runs)]) for n, random in generators.items()]
        print_row(name if isinstance(name, str) else ", ".join(name), *(f"{share:.1%}" for share in shares))


def clean(runs):
    rates("Any event", CLEAN, runs, lambda name, random, n: decompose(Series(CLEAN[name](random, n))).p_value < 1)


def power(runs):
    def is_found(name, random, n):
        kind, size, background = name
        at = random.integers(0.3 * n, 0.7 * n)
        found = decompose(Series(CLEAN[background](random, n) + PLANTED[kind, size](np.arange(n) - at, random))).events
        slack = max(n // 25, 2) if kind in LASTING else 1
        return any(event.kind == kind and abs(event.start - at) <= slack for event in found)

    rates("Found", [(*event, background) for event in PLANTED for background in BACKGROUNDS], runs // 4, is_found)


def latest(runs):
    def is_anomalous(excess):
        def trial(name, random, n):
            values = CLEAN[name](random, n)
            values[-1] += excess * random.choice((-1, 1))
            return events(Series(values)).latest.anomalous

        return trial

    rates("A clean last value is anomalous", list(CLEAN)[:9], runs, is_anomalous(0))
    rates("One 10 sd out is", list(CLEAN)[:9], runs // 2, is_anomalous(10))


def hourly(values):
    times = np.datetime64("2026-01-05T00:00:00") + 3600 * np.arange(len(values))
    return Series(values, every_step(times, Step(3600, "second")))


def outages(runs):
    """Four to five weeks of hours, which end at any hour of the week."""
    zeros = (1, 3, 6, 12)
    print_row("Anomalous", "Clean", "Any event", *(f"The last {count} at 0" for count in zeros), header=True)
    for name, draw in (("Traffic", traffic), ("Proportional noise", proportional)):
        random, trials = np.random.default_rng(14), []
        for _ in range(runs):
            values = draw(random, 672 + random.integers(168))
            untouched = events(hourly(values))
            down = [events(hourly(np.append(values[:-count], np.zeros(count)))).latest.anomalous for count in zeros]
            trials.append([untouched.latest.anomalous, untouched.reject, *down])
        print_row(name, *(f"{share:.1%}" for share in np.mean(trials, axis=0)))


R_BATCH = """
suppressMessages(library(forecast))
fleet <- matrix(readBin(commandArgs(TRUE)[1], "double", 1e7), nrow = 1440)
period <- as.numeric(commandArgs(TRUE)[2])
invisible(tsoutliers(ts(fleet[, 1], frequency = period)))
cat(system.time(for (i in seq_len(ncol(fleet))) tsoutliers(ts(fleet[, i], frequency = period)))[["user.self"]])
"""


def batch(runs):
    """The whole request against R's loop alone. R is always told the period."""
    print_row("1,000 series of 1,440", "Request", "Its processor time", "R's", "Ratio", header=True)
    with running() as server, tempfile.NamedTemporaryFile() as file:
        for period in (288, 24, 1):
            fleet = 50 + 10 * wave(1440, period) + ar([0.5], np.random.default_rng(period).normal(size=(1000, 1440)))
            fleet.tofile(file.name)
            command = ["Rscript", "-", file.name, str(period)]
            theirs = float(subprocess.run(command, input=R_BATCH, capture_output=True, text=True, check=True).stdout)
            body = json.dumps({"series": {f"s{i}": row for i, row in enumerate(fleet.round(4).tolist())}}).encode()
            for told in ("", f"&period={period if period > 1 else 'none'}"):
                before = processor_seconds(server.process.pid)
                seconds, status, content = Client(server.url).call(f"/v1/batch/events?format=rows{told}", body)
                ours = processor_seconds(server.process.pid) - before
                assert status == 200, content[:300]
                name = f"{f'Period {period}' if period > 1 else 'No season'}, {'given' if told else 'not given'}"
                print_row(name, *map(milliseconds, (seconds, ours, theirs)), f"{theirs / ours:.1f}")


def lengths(runs):
    sizes = (150, 500, 1440, 10_000, 100_000, 1_000_000)
    print_row("Processor time", *(f"{n:,}" for n in sizes), header=True)
    for name in ("Gaussian", "Random walk", "Seasonal"):
        cells = []
        for n in sizes:
            series = [Series(CLEAN[name](np.random.default_rng(seed), n)) for seed in range(max(50_000 // n, 2))]
            started = time.process_time()
            for one in series:
                decompose(one)
            cells.append(milliseconds((time.process_time() - started) / len(series)))
        print_row(name, *cells)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (incidents, changes, clean, power, latest, outages, batch, lengths)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--runs", type=int, default=400)
    arguments = parser.parse_args()
    for chosen in arguments.studies:
        studies[chosen](arguments.runs)
        print()
