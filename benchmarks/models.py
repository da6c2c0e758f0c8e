"""How many real series get a model, and how well its intervals cover."""

import argparse
from collections import Counter

import numpy as np

from benchmarks.harness import print_row
from benchmarks.holdouts import competitions
from service.domain.modelling.diagnosis.diagnose import diagnose
from service.domain.modelling.fitting.fit import fit
from service.domain.series.preparation import prepare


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=["tune", "report"], default="report")
    parser.add_argument("--every", type=int, default=1, help="take one series in so many")
    options = parser.parse_args()
    shares(options.half, options.every)


if __name__ == "__main__":
    main()
