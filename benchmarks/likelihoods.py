"""How the maxima that `fit` finds compare with those of R's `arima`, and with those of nested orders."""

import argparse

import numpy as np

from benchmarks.holdouts import competitions
from tests.reference.arima_cases import ask_r, cases, exact_best, seasonal_cases

MARGIN = 0.01


def real_seasonal_cases(half, seed, count):
    """Logarithms of quarterly and monthly series of M1 and M3, with at least five years each."""
    groups = competitions(half)
    pool = [case for case in groups["quarterly"] + groups["monthly"] if case.history.n >= 5 * case.period]
    drawn = [pool[index] for index in np.random.default_rng(seed).permutation(len(pool))[:count]]
    return list(seasonal_cases([(np.log(case.history.values), case.period) for case in drawn], seed))


def just_below(case):
    for field in ("order", "seasonal_order"):
        p, d, q = getattr(case, field)
        yield from (case._replace(**{field: order}) for order in ((p - 1, d, q), (p, d, q - 1)) if min(order) >= 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--lengths", type=int, nargs="+", default=[20, 30, 60, 100, 200, 500])
    parser.add_argument("--seasonal", choices=["tune", "report"], help="take real seasonal series, from this half")
    options = parser.parse_args()
    if options.seasonal:
        chosen = real_seasonal_cases(options.seasonal, options.seed, options.count)
    else:
        chosen = list(cases(options.seed, options.count, options.lengths))
    above = below = flattered = below_nested = 0
    for number, (case, fits) in enumerate(zip(chosen, ask_r(chosen), strict=True)):
        ours = case.fitted().log_likelihood
        theirs = exact_best(case, fits, ours, always=bool(options.seasonal))
        above += ours > theirs + MARGIN
        below += ours < theirs - MARGIN
        flattered += theirs - MARGIN <= ours and any(one["log_likelihood"] > ours + MARGIN for one in fits)
        below_nested += any(nested.fitted().log_likelihood > ours + MARGIN for nested in just_below(case))
        if ours < theirs - MARGIN:
            print(f"case {number}: n = {len(case.values)}, {case[1:]}: {theirs - ours:.3f} below R")
    print(f"{len(chosen)} series: above R {above}, below R {below}, below a nested order {below_nested}")
    print(f"R reported a higher value than its own estimates attain: {flattered}")


if __name__ == "__main__":
    main()
