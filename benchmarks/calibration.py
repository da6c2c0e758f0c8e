"""Every test's false-alarm rate at the 5% level, and its power against a mild alternative.

python -m benchmarks.calibration [--runs 2000]
"""

import argparse
from collections import Counter

import numpy as np
from scipy.signal import lfilter

from service.domain.analyses.durbin_watson import durbin_watson
from service.domain.analyses.portmanteau import ljung_box
from service.domain.analyses.regression import regression
from service.domain.analyses.spectrum import spectrum
from service.domain.analyses.stationarity import stationarity
from service.domain.analyses.unit_root import adf
from service.domain.analyses.volatility import volatility
from service.domain.processes.model import Model, Noise
from service.domain.processes.simulation import simulate
from service.domain.series.series import Series

GAUSSIAN, HEAVY = Noise(), Noise(type="student_t", df=3)
GARCH = Noise(type="garch", omega=0.05, alpha=0.15, beta=0.8)
COLUMNS = {
    "Gaussian": (GAUSSIAN, 0.0, False),
    "t(3)": (HEAVY, 0.0, False),
    "GARCH": (GARCH, 0.0, False),
    "20% gaps": (GAUSSIAN, 0.2, False),
    "Power": (GAUSSIAN, 0.0, True),
}


def rejections(e, absent, alternative, generator):
    """Which tests reject, each on its own null or alternative built from the noise `e`."""
    n = len(e)

    def series(values, **regressors):
        return Series(np.where(absent, np.nan, values), regressors=regressors)

    def ar(phi, noise=e):
        return lfilter([1], [1, -phi], noise)

    y, x = ar(0.1 * alternative), ar(0.5, generator.standard_normal(n))
    box, fitted = ljung_box(series(y)), regression(series(y, x=x))
    clustered = simulate(Model(noise=Noise(type="garch", omega=1, alpha=0.1, beta=0)), n, 1, generator.integers(2**32))
    sizes = volatility(series(clustered.paths[0] if alternative else e))
    drifting = stationarity(series(e + alternative * 0.02 * generator.standard_normal(n).cumsum()))
    widening = stationarity(series(e * np.where(np.arange(n) < n / 2, 1, 3**0.5))) if alternative else drifting
    effect = regression(series(e + 0.1 * x, x=x)) if alternative else fitted
    walk = series(ar(0.97 if alternative else 1))
    return {
        "Ljung-Box": box.reject,
        "Box-Pierce": ljung_box(series(y), method="box_pierce").reject,
        "Robust portmanteau": box.robust.reject,
        "Durbin-Watson": durbin_watson(series(y, x=x)).reject,
        "Breusch-Godfrey": fitted.breusch_godfrey.reject,
        "Slope, classical": effect.rows[1].p_value < 0.05,
        "Slope, Newey-West": effect.rows[1].hac_p_value < 0.05,
        "Cumulative periodogram": spectrum(series(y)).whiteness.reject,
        "ARCH-LM": sizes.arch_lm.reject,
        "McLeod-Li": sizes.mcleod_li.reject,
        "ADF": adf(walk).reject,
        "ADF with trend": adf(walk, "linear").reject,
        "KPSS": drifting.kpss.reject,
        "Variance shift note": any(note.code == "variance_shifts" for note in widening.notes),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    for n in (100, 1000):
        counts = {}
        for seed, (name, (noise, gaps, alternative)) in enumerate(COLUMNS.items(), n):
            generator, counts[name] = np.random.default_rng(seed), Counter()
            for e in simulate(Model(noise=noise), n, runs, seed).paths:
                absent = np.pad(generator.random(n - 2) < gaps, 1)
                counts[name].update(
                    {test: int(hit) for test, hit in rejections(e, absent, alternative, generator).items()}
                )
        print(f"\n| n = {n:,} | " + " | ".join(COLUMNS) + " |\n|---|" + "--:|" * len(COLUMNS))
        for test in counts["Gaussian"]:
            print(f"| {test} | " + " | ".join(f"{100 * counts[name][test] / runs:.1f}" for name in COLUMNS) + " |")


if __name__ == "__main__":
    main()
