"""Events and choices in words: a sentence for each kind, which serves the notes and the summary alike."""

import math
from collections.abc import Sequence

from service.advice import Advice
from service.domain.modelling.choice.choose import Choice
from service.domain.modelling.decomposition.event import Event
from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.domain.series.series import Series
from service.domain.series.step import describe_duration

MOST_LISTED = 4
CLOSE_CALL = 2.0  # in BIC
FEW_DIGITS = 10  # sigma, in units of the values' rounding
WITHIN_MODEL = (
    "The model's own wandering explains the change of level or slope about as well, so it has no term for that."
)
NOUNS = {
    "recent_shift": "recent shift",
    "level_shift": "level shift",
    "trend_break": "trend break",
    "variance_shift": "variance shift",
    "burst": "burst",
    "spike": "spike",
    "flatline": "flat line",
}


def span(series: Series, steps: float) -> str:
    """A number of steps, and how long that is."""
    seconds = series.time and series.time.seconds_in(steps)
    count = f"{steps:.0f}" if steps == round(steps) or steps > 100 else f"about {steps:.1f}"
    return f"{count} steps ({describe_duration(seconds)})" if seconds else f"{count} steps"


def _place(series: Series, position: int) -> str:
    return str(series.time.label(position)) if series.time else f"position {position + 1}"


def code_of(event: Event) -> str:
    """A burst that has not ended may be a new level."""
    return "recent_shift" if event.kind == "burst" and event.ongoing else event.kind


def counted(events: Sequence[Event]) -> str:
    """How many there are of the first one's kind."""
    code = code_of(events[0])
    count = sum(code_of(event) == code for event in events)
    return f"a {NOUNS[code]}" if count == 1 else f"{count} {NOUNS[code]}s"


def _size(series: Series, size: float) -> str:
    if series.transform[-1:] != ("log",):
        return f"{size:+.3g}"
    factor = math.exp(min(size, 700))
    return f"{100 * (factor - 1):+.3g}%" if factor < 10 else f"{factor:.3g} times the usual"


def _detail(series: Series, event: Event) -> str:
    place, length, size = _place(series, event.start), event.stop - event.start, _size(series, event.size)
    match event.kind:
        case "trend_break":
            return f"the slope changes by {size} a step near {place}"
        case "variance_shift":
            return f"the noise becomes {event.size:.2g} times as large near {place}"
        case "flatline":
            return f"{length} steps from {place}"
        case "spike" | "burst" if length > 1:
            return f"{length} steps from {place}, averaging {size}"
    return f"{size} at {place}"


def event_notes(series: Series, events: Sequence[Event]) -> list[Note]:
    """One for each kind of event, in the order of the worst of each. Gaps have a note already."""
    notes = []
    for code in dict.fromkeys(code_of(event) for event in events if event.kind != "gap"):
        own = [event for event in events if code_of(event) == code]
        details = "; ".join(_detail(series, event) for event in own[:MOST_LISTED])
        if len(own) > MOST_LISTED:
            details += "; and smaller ones"
        ending = ", and it is too soon to say whether that will last" if code == "recent_shift" else ""
        notes.append(Note(code, f"The series has {counted(own)} ({details}){ending}."))
    return notes


def season_notes(series: Series, found: Sequence[float]) -> list[Note]:
    """Where the schedule's shortest period has come round once, but too seldom for a test to show it."""
    if found or series.given_periods is not None or not series.periods:
        return []
    period = series.periods[0]
    if not period < len(series.values) <= 2 * period:
        return []
    message = f"Two cycles or fewer can hide a pattern that repeats every {span(series, period)}."
    return [Note("few_cycles", message, Advice("If you expect one, name it", {"period": period}))]


def floor_notes(center: Floats, advice: Advice | None = None) -> list[Note]:
    """For a forecast that is held at 0 unasked, because the series has never been below it."""
    if not (below := center < 0).any():
        return []
    message = f"The forecast would fall below 0 at step {below.argmax() + 1}. The series never has, so it stops there."
    return [Note("held_at_zero", message, advice)]


def choice_notes(choice: Choice) -> list[Note]:
    fitted, trials = choice.fitted, choice.ranking.trials
    notes = season_notes(fitted.series, fitted.periods)
    if trials.search is not trials.whole:
        message = (
            f"The orders were chosen on a stretch of {trials.n:,} values. "
            "The reported model was then fitted to the whole series."
        )
        notes.append(Note("order_from_part", message))
    if choice.ranking.margin < CLOSE_CALL:
        message = "A model with another number of differences fits almost as well, so d is uncertain."
        notes.append(Note("differencing_uncertain", message))
    if not (choice.holds_changes or choice.is_fixed):
        notes.append(Note("changes_within_model", WITHIN_MODEL))
    if fitted.sigma < FEW_DIGITS * fitted.series.resolution:
        message = (
            "The noise lies in the last digits that the values hold, so little precision is left. "
            "Subtract a round number from them before they are saved."
        )
        notes.append(Note("little_precision", message))
    return notes
