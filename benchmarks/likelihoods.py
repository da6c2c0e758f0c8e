"""How the maxima that `fit` finds compare with those of R's `arima`, and with those of nested orders."""

import argparse

from service.domain.modelling.fitting.fit import fit
from service.domain.series.series import Series
from tests.reference.arima_cases import ask_r, cases, exact_best

MARGIN = 0.01


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--lengths", type=int, nargs="+", default=[20, 30, 60, 100, 200, 500])
    options = parser.parse_args()
    chosen = list(cases(options.seed, options.count, options.lengths))
    above = below = flattered = below_nested = 0
    for number, (case, fits) in enumerate(zip(chosen, ask_r(chosen), strict=True)):
        values, (p, d, q), trend = case
        ours = fit(Series(values), (p, d, q), trend).log_likelihood
        theirs = exact_best(case, fits, ours)
        above += ours > theirs + MARGIN
        below += ours < theirs - MARGIN
        flattered += theirs - MARGIN <= ours and any(one["log_likelihood"] > ours + MARGIN for one in fits)
        nested = [order for order in ((p - 1, d, q), (p, d, q - 1)) if min(order) >= 0]
        below_nested += any(fit(Series(values), order, trend).log_likelihood > ours + MARGIN for order in nested)
        if ours < theirs - MARGIN:
            print(f"case {number}: n = {len(values)}, order {p},{d},{q}, {trend}: {theirs - ours:.3f} below R")
    print(f"{len(chosen)} series: above R {above}, below R {below}, below a nested order {below_nested}")
    print(f"R reported a higher value than its own estimates attain: {flattered}")


if __name__ == "__main__":
    main()
