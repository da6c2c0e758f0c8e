"""The events that were found, in words: a sentence for each kind, which serves both the summary and the notes."""

from service.domain.modelling.diagnosis.events import Event
from service.domain.modelling.diagnosis.findings import Findings
from service.domain.results import Note


def _place(found: Findings, at: int) -> str:
    return str(found.original.time.label(at)) if found.original.time else f"position {at + 1}"


def _listed(found: Findings, events: list[Event], kind: str) -> str:
    details = "; ".join(
        f"{size:+.3g} at {_place(found, at)}"
        if length == 1
        else f"{length} steps from {_place(found, at)}, reaching {size:+.3g}"
        for at, size, length in events
    )
    return f"a {kind} ({details})" if len(events) == 1 else f"{len(events)} {kind}s ({details})"


def event_notes(found: Findings) -> list[Note]:
    """The most telling first."""
    notes = []
    if recent := found.recent:
        message = (
            f"The series has a recent shift: its last {recent.length} steps, from {_place(found, recent.position)}, "
            f"depart from the rest by up to {recent.size:+.3g}, and it is too soon to say whether that will last."
        )
        notes.append(Note("recent_shift", message))
    if shifts := found.shifts or found.jumps:
        notes.append(Note("level_shift", f"The series has {_listed(found, shifts, 'level shift')}."))
    for at, size, _ in found.kinks:
        message = f"The series has a broken trend: its slope changes by {size:+.3g} a step near {_place(found, at)}."
        notes.append(Note("trend_break", message))
    if shift := found.variance_shift:
        message = (
            f"The variance changes near {_place(found, shift.position)}: the standard deviation of the noise goes "
            f"from {shift.before:.3g} to {shift.after:.3g}."
        )
        notes.append(Note("variance_shift", message))
    for code, kind, lone in (("burst", "burst", False), ("spike", "lone spike", True)):
        if events := [one for one in found.incidents if (one.length == 1) == lone and one != recent]:
            notes.append(Note(code, f"The diagnosis leaves out {_listed(found, events, kind)}."))
    return notes
