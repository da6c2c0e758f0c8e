"""Flat lines and gaps: runs that are far longer than the series' other runs of their kind."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import cython_special as special

from service.domain.modelling.decomposition.event import Event, Kind
from service.domain.modelling.decomposition.robust import quantile
from service.domain.numerics.kernels import Floats

SHORTEST_FLATLINE = 6
ORDINARY_RUNS = 4  # what happens this often is how the series behaves
STANDS_OUT = 4.0  # times the length of an ordinary run
FLATLINE_SHARE = 0.02  # of alpha
FEW_GAPS = 10  # up to this many are all reported


def _runs(marked: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The starts and stops of the runs of marks."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    return edges[::2], edges[1::2]


def _run(kind: Kind, start: int, stop: int, log_p: float) -> Event:
    score = -float(special.ndtri_exp(min(log_p, 0.0) - math.log(2)))
    p_value = math.exp(min(log_p, 0.0))
    return Event(kind=kind, start=start, peak=start, stop=stop, size=stop - start, score=score, p_value=p_value)


def flatlines(values: Floats, alpha: float) -> list[Event]:
    """Where values without gaps stop changing, as a stuck sensor's or a dead service's do."""
    same = values[1:] == values[:-1]
    repeats = int(np.count_nonzero(same))
    if repeats < SHORTEST_FLATLINE - 1:
        return []
    starts, stops = _runs(same)
    lengths = stops - starts
    ranked = np.sort(lengths)[::-1]
    ordinary = int(ranked[ORDINARY_RUNS - 1]) if len(ranked) >= ORDINARY_RUNS else 0
    long = lengths >= max(STANDS_OUT * ordinary, SHORTEST_FLATLINE - 1)
    # A series that mostly stands still is not stuck when it does.
    moves = len(same) - repeats
    found = []
    for start, stop in zip(starts[long].tolist(), stops[long].tolist(), strict=True):
        others = len(same) - (stop - start)
        if moves < max(others / 4, 2 * SHORTEST_FLATLINE):
            continue
        log_p = math.log(others / FLATLINE_SHARE) + (stop - start) * math.log((others - moves + 1) / (others + 2))
        if log_p < math.log(alpha):
            found.append(_run("flatline", start, stop + 1, log_p))
    return found


def gaps(missing: NDArray[np.bool_]) -> list[Event]:
    """Runs of missing values; where there are many, only the unusually long. A gap is a fact, and is not tested."""
    starts, stops = _runs(missing)
    lengths = stops - starts
    if len(lengths) > FEW_GAPS:
        long = np.argsort(-lengths, kind="stable")[:FEW_GAPS]
        long = long[lengths[long] >= STANDS_OUT * quantile(lengths.astype(np.float64), 0.75)]
        starts, stops = starts[long], stops[long]
    return [_run("gap", start, stop, 0.0) for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
