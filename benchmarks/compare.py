"""Lagwise beside its peers, one worker each, on fresh inputs, with their answers compared. Needs wrk and R.

python -m benchmarks.compare           the jobs that have a target
python -m benchmarks.compare --wide    every route through every form, at three sizes
"""

import argparse
import re
from statistics import median

from benchmarks.harness import megabytes, milliseconds, peer, print_row, reset_peak, timed
from benchmarks.headline import jobs, jobs_without_peer
from benchmarks.routes import FORMS, ROUTES, applies, race
from tests.servers import running


def _times(ratio):
    return f"{ratio:.1f}" if ratio < 9.95 else f"{ratio:.0f}"


def _measured(runs):
    """The median of each side's times, then the median and the range of the second's over the first's."""
    ratios = [second / first for first, second in runs]
    times = (milliseconds(median(side)) for side in zip(*runs, strict=True))
    return *times, f"{_times(median(ratios))}x", f"{_times(min(ratios))} to {_times(max(ratios))}"


def headline(ours, theirs, options):
    inputs = range(options.inputs or 7)
    print_row("Job", "Lagwise", "Peer", "Median ratio", "Range", "Target", header=True)
    for name, (target, run) in jobs(ours, theirs, options.statsforecast).items():
        if re.search(options.jobs, name):
            print_row(name, *_measured([run() for _ in inputs]), f"{target}x")
    print()
    print_row("Job; a plainer one", "The plainer", "The job", "Median ratio", "Range", header=True)
    for name, run in jobs_without_peer(ours).items():
        if re.search(options.jobs, name):
            print_row(name, *_measured([run()[::-1] for _ in inputs]))


def _cell(ours, theirs, route, form, n, inputs):
    # A workbook's cost is in reading it, so at full size one route stands for all.
    if not applies(route, form, n) or (form == "xlsx" and n > 10**5 and route != "acf"):
        return ""
    runs = [race(ours, theirs, route, form, n, 0.15) for _ in range(inputs)]
    cell = milliseconds(median(own for own, _ in runs)).removesuffix(" ms")
    return f"{cell} ({_times(median(other / own for own, other in runs))}x)" if runs[0][1] else cell


def wide(ours, theirs, options):
    for n in options.sizes:
        print(f"\n{n:,} points: Lagwise's milliseconds, and how many times longer the peer takes\n")
        print_row("Route", *options.forms, "Peak MB", header=True)
        for route in options.routes:
            idle = reset_peak(ours.workers[0])
            cells = [_cell(ours, theirs, route, form, n, options.inputs or 1) for form in options.forms]
            print_row(f"`{route}`", *cells, f"{megabytes(ours.workers[0], 'VmHWM') - idle:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--inputs", type=int, help="fresh inputs for each figure: 7, or 1 with --wide")
    parser.add_argument("--jobs", default="", metavar="PATTERN", help="only the jobs whose names match")
    parser.add_argument("--statsforecast", metavar="PYTHON", help="an interpreter that has it; else R's auto.arima")
    parser.add_argument("--wide", action="store_true")
    parser.add_argument("--routes", nargs="+", default=list(ROUTES), choices=ROUTES, metavar="ROUTE")
    parser.add_argument("--forms", nargs="+", default=FORMS, choices=FORMS, metavar="FORM")
    parser.add_argument("--sizes", nargs="+", default=[100, 10**4, 10**6], type=int)
    options = parser.parse_args()
    with running() as ours, peer() as theirs:
        print(f"An empty GET takes {milliseconds(timed(theirs, '/readyz', None)[0])} on the peer, with this client.\n")
        (wide if options.wide else headline)(ours, theirs, options)


if __name__ == "__main__":
    main()
