"""Flat lines and gaps: runs that are far longer than the series' other runs of their kind."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import cython_special as special

from service.domain.modelling.decomposition.event import Event
from service.domain.modelling.decomposition.robust import quantile
from service.domain.numerics.kernels import Floats

Positions = NDArray[np.intp]

# The constants are judgements, checked by benchmarks/events.py.
SHORTEST_FLATLINE = 6
RECURRING = 0.75  # the share of a run that another must cover, a season away
ORDINARY_RUNS = 4  # what happens this often is how the series behaves
STANDS_OUT = 4.0  # times the length of an ordinary run
BESIDE = 30  # values on each side of a run that say how often the series repeats itself there
LEAST_MOVING = 0.25  # a series that changes at a smaller share of its steps is not stuck when it stands still
FLATLINE_SHARE = 0.02  # of alpha; small, because repeats are taken to be independent and seldom quite are
FEW_GAPS = 10  # up to this many are all reported
USUAL_GAP, USUAL_WAIT = 0.75, 0.9  # quantiles of the gaps' lengths, and of the waits between irregular times
LONG_WAIT = 10.0  # times the usual wait


def _runs(marked: NDArray[np.bool_]) -> tuple[Positions, Positions]:
    """The starts and stops of the runs of marks."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    return edges[::2], edges[1::2]


def _recurs(starts: Positions, stops: Positions, run: int, periods: Sequence[float]) -> bool:
    """Whether most of a run is also within one run a season earlier or later, as a quiet weekend is."""
    start, stop = starts[run], stops[run]
    for shift in (sign * period for period in periods if period > stop - start for sign in (1, -1)):
        if (np.minimum(stops, stop + shift) - np.maximum(starts, start + shift)).max() > RECURRING * (stop - start):
            return True
    return False


def flatlines(values: Floats, places: Positions, periods: Sequence[float], alpha: float) -> list[Event]:
    """Where the values at `places` stop changing, as a stuck sensor's or a dead service's do."""
    same = values[1:] == values[:-1]
    moves = len(same) - int(np.count_nonzero(same))
    if len(same) - moves < SHORTEST_FLATLINE - 1 or moves < 2 * SHORTEST_FLATLINE:
        return []
    firsts, lasts = _runs(same)
    repeats, starts, stops = lasts - firsts, places[firsts], places[lasts] + 1
    ordinary = np.sort(repeats)[-ORDINARY_RUNS] if len(repeats) >= ORDINARY_RUNS else 0
    long = repeats >= max(STANDS_OUT * ordinary, SHORTEST_FLATLINE - 1)
    found = []
    for run in np.flatnonzero(long).tolist():
        others, level = len(same) - int(repeats[run]), values[firsts[run]]
        # It must be unlikely by how often values repeat anywhere, on either side of it, and at this level, which
        # may be a floor or a ceiling.
        beside = same[max(firsts[run] - BESIDE, 0) : firsts[run]], same[lasts[run] : lasts[run] + BESIDE]
        alike = values[firsts] == level
        stays = int(repeats[alike & ~long].sum())
        visits = int(np.count_nonzero(values == level) - repeats[alike & long].sum())
        repeating = max((others - moves + 1) / (others + 2), stays / visits, *(part.sum() / BESIDE for part in beside))
        log_p = math.log(others / FLATLINE_SHARE) + int(repeats[run]) * math.log(repeating)
        if log_p < math.log(alpha) and moves >= LEAST_MOVING * others and not _recurs(starts, stops, run, periods):
            start, stop = int(starts[run]), int(stops[run])
            score = -float(special.ndtri_exp(log_p - math.log(2)))  # of a normal value that is as unlikely
            found.append(
                Event(kind="flatline", start=start, peak=start, stop=stop, size=0, score=score, p_value=math.exp(log_p))
            )
    return found


def completes_flatline(values: Floats) -> bool:
    """Whether the last value makes a run just long enough to be a flat line."""
    before, *run = values[-SHORTEST_FLATLINE - 1 :].tolist()
    return len(set(run)) == 1 and before != run[0]


def _gap(start: int, stop: int, missing: float) -> Event:
    return Event(kind="gap", start=start, peak=start, stop=stop, size=missing, score=0.0, p_value=1.0)


def gaps(missing: NDArray[np.bool_]) -> list[Event]:
    """Runs of missing values; where there are many, only the unusually long."""
    starts, stops = _runs(missing)
    lengths = (stops - starts).astype(np.float64)
    longest = np.argsort(-lengths, kind="stable")[:FEW_GAPS]
    if len(lengths) > FEW_GAPS:
        longest = longest[lengths[longest] >= STANDS_OUT * quantile(lengths, USUAL_GAP)]
    return [_gap(int(starts[run]), int(stops[run]), float(lengths[run])) for run in longest]


def silences(times: Floats) -> list[Event]:
    """The gaps of irregular times: unusually long waits, which are given in usual waits."""
    waits = times[1:] - times[:-1]
    long = np.flatnonzero(waits > LONG_WAIT * quantile(waits, USUAL_WAIT))
    longest = long[np.argsort(-waits[long], kind="stable")[:FEW_GAPS]].tolist()
    return [_gap(at + 1, at + 1, float(round(waits[at] - 1))) for at in longest]
