"""Every test's false-alarm rate at the 5% level, and its power against a mild alternative.

python -m benchmarks.calibration [one|pairs|real] [--runs 2000]
"""

import argparse
from contextlib import suppress

import numpy as np
from scipy.signal import lfilter

from benchmarks import holdouts
from service.domain.analyses.durbin_watson import durbin_watson
from service.domain.analyses.pairs.ccf import ccf
from service.domain.analyses.pairs.cointegration import cointegration
from service.domain.analyses.portmanteau import ljung_box
from service.domain.analyses.regression import regression
from service.domain.analyses.spectrum import spectrum
from service.domain.analyses.unit_roots.stationarity import stationarity
from service.domain.analyses.unit_roots.unit_root import adf
from service.domain.analyses.volatility import volatility
from service.domain.processes.model import Model, Noise
from service.domain.processes.simulation import simulate
from service.domain.series.preparation import prepare
from service.domain.series.series import Series
from service.errors import Unanswerable

GAUSSIAN, HEAVY = Noise(), Noise(type="student_t", df=3)
GARCH = Noise(type="garch", omega=0.05, alpha=0.15, beta=0.8)
ARCH = Noise(type="garch", omega=1, alpha=0.1, beta=0)
COLUMNS = {  # the noise, the share of gaps, and whether the null is false
    "Gaussian": (GAUSSIAN, 0.0, False),
    "t(3)": (HEAVY, 0.0, False),
    "GARCH": (GARCH, 0.0, False),
    "Gaussian, gaps": (GAUSSIAN, 0.2, False),
    "t(3), gaps": (HEAVY, 0.2, False),
    "GARCH, gaps": (GARCH, 0.2, False),
    "Power": (GAUSSIAN, 0.0, True),
}


def ar(phi, e):
    return lfilter([1], [1, -phi], e)


def draw(noise, n, generator):
    return simulate(Model(noise=noise), n, 1, generator.integers(2**32)).paths[0]


def with_gaps(values, share, generator):
    return np.where(np.pad(generator.random(len(values) - 2) < share, 1), np.nan, values)


def one_series(n, noise, gaps, alternative, generator):
    """Which tests reject, each on its own null or alternative."""
    e, x, t = draw(noise, n, generator), ar(0.5, generator.standard_normal(n)), np.arange(n)
    blanks = with_gaps(np.zeros(n), gaps, generator)

    def series(values, **regressors):
        return Series(values + blanks, regressors=regressors)

    y = ar(0.1, e) if alternative else e
    box, fitted, cycles = ljung_box(series(y)), regression(series(y, x=x)), spectrum(series(y))
    watson, godfrey = durbin_watson(series(y, x=x)), fitted.breusch_godfrey
    sizes = volatility(series(draw(ARCH, n, generator) if alternative else e))
    drifting = stationarity(series(e + 0.02 * generator.standard_normal(n).cumsum() if alternative else e))
    widening = stationarity(series(e * np.where(t < n / 2, 1, 3**0.5))) if alternative else drifting
    effect = regression(series(e + 0.1 * x, x=x)) if alternative else fitted
    wave = spectrum(series(e + 0.25 * np.sin(t * np.pi / 5))) if alternative else cycles
    walk = series(ar(0.97 if alternative else 1, e))
    return {
        "Ljung-Box": box.reject,
        "Ljung-Box, robust": box.robust.reject,
        "Box-Pierce": ljung_box(series(y), method="box_pierce").reject,
        "Durbin-Watson": watson.reject,
        "Durbin-Watson, robust": watson.robust.reject,
        "Breusch-Godfrey": godfrey.reject,
        "Breusch-Godfrey, robust": godfrey.robust.reject,
        "Whiteness": cycles.whiteness.reject,
        "Whiteness, robust": cycles.whiteness.robust.reject,
        "Highest peak": wave.rows[0].p_value < 0.05,
        "Slope, classical": effect.rows[1].p_value < 0.05,
        "Slope, Newey-West": effect.rows[1].hac_p_value < 0.05,
        "ARCH-LM": sizes.arch_lm.reject,
        "McLeod-Li": sizes.mcleod_li.reject,
        "ADF": adf(walk).reject,
        "ADF with trend": adf(walk, "linear").reject,
        "KPSS": drifting.kpss.reject,
        "Variance shift note": any(note.code == "variance_shifts" for note in widening.notes),
    }


def seasonal(e, generator):
    """A fixed pattern of 12 steps, which no time and no option announces, on an AR(1)."""
    return np.resize(2 * generator.standard_normal(12), len(e)) + ar(0.5, e)


SHAPES = {
    "AR(1) 0.9": lambda e, _: ar(0.9, e),
    "random walks": lambda e, _: e.cumsum(),
    "trends": lambda e, _: 0.1 * np.arange(len(e)) + ar(0.5, e),
    "fixed seasons": seasonal,
    "airline models": lambda e, _: lfilter([1, -0.4], [1, -1], lfilter([1, *[0] * 11, -0.6], [1, *[0] * 11, -1], e)),
}


def pairs(n, noise, gaps, alternative, generator):
    """Which tests call two series related. Each series has its own gaps."""
    e, shocks = draw(noise, n, generator), draw(noise, n, generator)

    def pair(y, x):
        return Series(with_gaps(y, gaps, generator), regressors={"x": with_gaps(x, gaps, generator)})

    led, found = e + 0.3 * np.roll(shocks, 2) if alternative else e, {}
    for name, shape in SHAPES.items():
        compared = ccf(pair(shape(led, generator), shape(shocks, generator)))
        found[f"`ccf`, {name}"] = compared.reject
        found[f"Granger, {name}"] = bool(compared.other_leads and compared.other_leads.reject)
    found["`ccf` not prewhitened, AR(1) 0.9"] = ccf(pair(ar(0.9, led), ar(0.9, shocks)), prewhiten=False).reject
    for name, drift in (("", 0), (" with drift", 0.3)):
        x = (shocks + drift).cumsum()
        tested = cointegration(prepare(pair(x + ar(0.85, e) if alternative else (e + drift).cumsum(), x)))
        tied = cointegration(prepare(pair(e, shocks) if alternative else pair(x + ar(0.5, e), x)))
        found[f"Engle-Granger{name}"] = tested.engle_granger.reject
        found[f"Johansen, rank 0{name}"] = tested.rank > 0
        found[f"Johansen, rank 1{name}"] = tied.rank > 1
        found[f"Johansen, rank 1{name}, usual tables"] = tied.rows[1].asymptotic_p_value < 0.05
    return dict(sorted(found.items()))


def simulated(rejections, runs):
    for n in (100, 1000):
        columns = []
        for seed, design in enumerate(COLUMNS.values(), n):
            generator = np.random.default_rng(seed)
            columns.append([rejections(n, *design, generator) for _ in range(runs)])
        print(f"\n| n = {n:,} | " + " | ".join(COLUMNS) + " |\n|---|" + "--:|" * len(COLUMNS))
        for test in columns[0][0]:
            rates = (100 * np.mean([run[test] for run in column]) for column in columns)
            print(f"| {test} | " + " | ".join(f"{rate:.1f}" for rate in rates) + " |")


def real(runs, half):
    """Random pairs of published series. One is played backwards, so that they cannot share a history."""
    generator = np.random.default_rng(0)
    print("| Series | `ccf` | Robust | Granger | Not prewhitened |\n|---|--:|--:|--:|--:|")
    groups = {f"M1 and M3, {name}": cases for name, cases in holdouts.competitions(half).items()}
    for name, cases in (groups | {"M4, hourly": holdouts.m4_hourly(), "NAB metrics": holdouts.nab()}).items():
        group = [case.history.values for case in cases]
        found = []
        for _ in range(runs):
            first, second = (group[place] for place in generator.choice(len(group), 2, replace=False))
            n = min(len(first), len(second))
            pair = Series(first[-n:].copy(), regressors={"x": second[::-1][:n].copy()})
            with suppress(Unanswerable):
                ours = ccf(pair)
                leads = bool(ours.other_leads and ours.other_leads.reject)
                found.append((ours.reject, ours.robust.reject, leads, ccf(pair, prewhiten=False).reject))
        print(f"| {name} | " + " | ".join(f"{100 * rate:.1f}" for rate in np.mean(found, axis=0)) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=("one", "pairs", "real"), nargs="?", default="one")
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--half", choices=("tune", "report"), default="report")
    options = parser.parse_args()
    if options.table == "real":
        real(options.runs, options.half)
    else:
        simulated(one_series if options.table == "one" else pairs, options.runs)


if __name__ == "__main__":
    main()
