"""Lasting changes as events: which are worth telling, and how long each holds."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from service.domain.modelling.decomposition.event import LASTING, Event, EventKind, change, excursion
from service.domain.modelling.decomposition.excursions import UNDONE, longest_burst
from service.domain.modelling.decomposition.lasting.segmentation import segment
from service.domain.modelling.decomposition.lasting.stepwise import STEP
from service.domain.modelling.decomposition.robust import Observed, quantile
from service.domain.numerics.kernels import Floats

TREND_SHARE, VARIANCE_SHARE = 0.3, 0.3  # of alpha
ONE_MOVE = 50  # this part of the series is the longest pause within one shift
OFFSET = 0.7  # of the median size: without it, the errors nearest to zero would be the outliers of the logarithms
LEAST_RATIO = 1.5  # of standard deviations
ROOM_FOR_TWO = 2.5  # shortest spells: two, and some choice of where they meet
SHORTEST_SPELL, SPELLS = 10, 20  # a variance lasts this many values, and this part of the series


class BrokenLevel(NamedTuple):
    """The level at every time, up to a constant; its changes; and the bursts that pairs of shifts turned out to be."""

    level: Floats
    changes: list[Event]
    bursts: list[Event]


def broken_trend(calm: Observed, jumps: list[Event], everywhere: Floats, alpha: float) -> BrokenLevel | None:
    """The level shifts and trend breaks of values without spikes or bursts, if there are any."""
    sharp = {jump.start: jump for jump in jumps}
    pieces = segment(calm.values, calm.times, calm.grain, alpha * TREND_SHARE, jumps=list(sharp))
    if not pieces:
        return None
    level, changes = np.zeros(len(everywhere)), []
    for shape, size, score, p_value in pieces:
        level += size * shape.at(everywhere, calm.times)
        if not shape.is_change:
            continue
        kind: EventKind = "level_shift" if shape.form == STEP else "trend_break"
        event = change(kind, shape.position, size=size, score=score, p_value=p_value / TREND_SHARE)
        if shape.form == STEP and (jump := sharp.get(shape.position)):
            event = replace(event, score=max(score, jump.score), p_value=min(event.p_value, jump.p_value))
        if event.p_value < alpha:
            changes.append(event)
    changes, bursts = _joined(changes, len(calm.values)), []
    for away, back in _pairs(changes, longest_burst(len(calm.values))):
        changes.remove(away)
        changes.remove(back)
        size, score = (away.size - back.size) / 2, min(away.score, back.score)
        level[(everywhere >= calm.times[away.start]) & (everywhere < calm.times[back.start])] -= away.size
        bursts.append(
            excursion(away.start, back.start, size=size, score=score, p_value=max(away.p_value, back.p_value))
        )
    return BrokenLevel(level, changes, bursts)


def _joined(changes: list[Event], count: int) -> list[Event]:
    """Shifts in one direction that follow closely are one shift that took a while. It is put at the largest."""
    groups: list[list[Event]] = []
    for shift in sorted((event for event in changes if event.kind == "level_shift"), key=lambda event: event.start):
        last = groups[-1][-1] if groups else None
        if last and shift.start - last.start <= max(count // ONE_MOVE, 2) and shift.size * last.size > 0:
            groups[-1].append(shift)
        else:
            groups.append([shift])
    return [event for event in changes if event.kind != "level_shift"] + [
        replace(max(group, key=lambda shift: abs(shift.size)), size=sum(shift.size for shift in group))
        for group in groups
    ]


def _pairs(changes: list[Event], longest: int) -> list[tuple[Event, Event]]:
    """Shifts that the next one soon undoes. In a series that has several other such shifts, they are short levels."""
    shifts = sorted((event for event in changes if event.kind == "level_shift"), key=lambda event: event.start)
    pairs, single = [], []
    while shifts:
        away = shifts.pop(0)
        if shifts and shifts[0].start - away.start <= longest and -1 / UNDONE < shifts[0].size / away.size < -UNDONE:
            pairs.append((away, shifts.pop(0)))
        else:
            single.append(away)
    return [pair for pair in pairs if sum(UNDONE < abs(one.size / pair[0].size) < 1 / UNDONE for one in single) < 2]


def variance_shifts(errors: Floats, period: float, grain: float, alpha: float) -> list[Event]:
    """Steps in the logarithm of the errors' size, which wanders where volatility only comes in clusters.

    A spell must outlast the longest `period`, for nights and weekends have variances of their own.
    """
    sizes, shortest = np.abs(errors), max(len(errors) // SPELLS, SHORTEST_SPELL, period)
    typical = quantile(sizes, 0.5)
    if len(errors) < ROOM_FOR_TWO * shortest or typical <= grain / 2:
        return []
    logs, times = np.log(sizes + OFFSET * typical), np.arange(len(errors), dtype=np.float64)
    pieces = segment(logs, times, 1e-9, alpha * VARIANCE_SHARE, last_form=STEP)
    steps = sorted(piece for piece in pieces if piece.shape.is_change and piece.p_value < alpha * VARIANCE_SHARE)
    edges = [0, *(step.shape.position for step in steps), len(sizes)]
    events = []
    for step, first, at, last in zip(steps, edges, edges[1:], edges[2:], strict=False):
        ratio = (float(sizes[at:last].mean()) + grain / 4) / (float(sizes[first:at].mean()) + grain / 4)
        if max(ratio, 1 / ratio) >= LEAST_RATIO and min(at - first, last - at) >= shortest:
            p_value = step.p_value / VARIANCE_SHARE
            events.append(change("variance_shift", at, size=ratio, score=step.score, p_value=p_value))
    return events


def distinct(events: list[Event], count: int) -> list[Event]:
    """A new level or slope often brings its own variance, which is no second event."""
    moves = [event.start for event in events if event.kind in ("level_shift", "trend_break")]
    near = longest_burst(count) // 2
    return [one for one in events if one.kind != "variance_shift" or all(abs(one.start - at) > near for at in moves)]


def with_durations(events: list[Event], count: int) -> list[Event]:
    """Let each lasting change hold until later ones take half of it back. A return to normal is over at once."""
    timed = [event for event in events if event.kind not in LASTING]
    for kind in LASTING:
        holding: list[tuple[Event, float]] = []  # each with the share of it that is left
        for event in sorted((event for event in events if event.kind == kind), key=lambda event: event.start):
            shares = [(earlier, left + _amount(event) / _amount(earlier)) for earlier, left in holding]
            timed += [replace(earlier, stop=event.start) for earlier, left in shares if left < UNDONE]
            holding = [(earlier, left) for earlier, left in shares if left >= UNDONE]
            if any(abs(left) < UNDONE for _, left in shares):
                timed.append(event)
            else:
                holding.append((event, 1.0))
        timed += [replace(event, stop=count) for event, _ in holding]
    return timed


def _amount(event: Event) -> float:
    return math.log(event.size) if event.kind == "variance_shift" else event.size
