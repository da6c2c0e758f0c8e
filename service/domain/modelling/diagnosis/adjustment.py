"""Taking a season out of a series, so that the events which it hides can be found."""

import math

import numpy as np

from service.domain.modelling.diagnosis.events import Event
from service.domain.modelling.diagnosis.season import Season, about_moving_average
from service.domain.numerics.kernels import Floats

FEW_CYCLES, MOST_CYCLES = 5, 400  # for a median
UNLIKE = 7.0  # times the median difference between cycles: about five standard deviations of normal noise


def adjusted(values: Floats, season: Season | None) -> Floats:
    """Less the median cycle, which a one-off event does not move. Under three cycles cannot outvote one."""
    if not season or (cycles := int(len(values) / season.length)) < 3:
        return values
    rest, present = about_moving_average(values, season.period)
    starts = np.ceil(np.arange(0, cycles, cycles // MOST_CYCLES + 1) * season.length).astype(np.intp)
    places = np.minimum(starts[:, None] + np.arange(math.ceil(season.length)), len(values) - 1)
    ranked = np.sort(np.where(present[places], rest[places], np.nan), axis=0)  # gaps go last
    counts = present[places].sum(axis=0).astype(np.intp)
    pattern = np.take_along_axis(ranked, np.array([(counts - 1) // 2, counts // 2]), axis=0).mean(axis=0)
    time = np.arange(len(values))
    phase = time - np.floor(time / season.length) * season.length
    return np.asarray(values - np.nan_to_num(pattern)[phase.astype(np.intp)])


def unrepeated(events: list[Event], values: Floats, season: Season | None) -> list[Event]:
    """Few cycles give a rough pattern, so an event must then also begin unlike its place in the next or last cycle."""
    if not events or not season or len(values) >= FEW_CYCLES * season.length:
        return events
    period = season.period
    unlike = np.abs(np.diff(values[period:] - values[:-period]))
    known = unlike[~np.isnan(unlike)]
    bar = UNLIKE * np.median(known) if len(known) else math.inf
    starts = (at - period * (at > period) for at, _, _ in events)
    return [one for one, at in zip(events, starts, strict=True) if (unlike[max(at - 1, 0) : at + 1] > bar).any()]
