"""A diagnosis in a few plain sentences, what matters most first, and the next step."""

from service.advice import Advice, Option
from service.domain.modelling.decomposition.event import Event
from service.domain.modelling.diagnosis.stages import Stages
from service.domain.modelling.diagnosis.verdicts import caveats, plain_name, verdict
from service.domain.modelling.remarks import code_of, counted, event_notes
from service.domain.series.transforms import CLOSE_GAPS

MOST_SENTENCES = 5
LEADING_SHARE = 0.2  # of the series' variance: an event that holds this much comes before the verdict


def _share(event: Event, stages: Stages) -> float:
    """Roughly how much of the series' variance an event holds."""
    if event.kind == "variance_shift":
        return 1 - min(event.size, 1 / event.size) ** 2
    length = len(stages.series.values)
    size, during = event.size / stages.series.centered().scale, (event.stop - event.start) / length
    if event.kind == "trend_break":  # the variance of a ramp about its own best line
        return (size * length) ** 2 * (during * (1 - during)) ** 3 / 3
    return size**2 * during * (1 - during)


def _events(stages: Stages) -> list[Event]:
    """Gaps have a note of their own."""
    return [event for event in stages.decomposition.events if event.kind != "gap"]


def _goes_on(event: Event) -> bool:
    return event.ongoing and event.kind in ("spike", "burst", "flatline")


def _leading(stages: Stages) -> list[Event]:
    """The events that matter more than the kind of process: the large ones, and trouble that still goes on."""
    events = _events(stages)
    if stages.doubt == "fixed":
        return events
    if stages.choice and not stages.choice.holds_changes:
        events = [event for event in events if event.kind not in ("level_shift", "trend_break")]
    return [event for event in events if _goes_on(event) or _share(event, stages) > LEADING_SHARE]


def _title(stages: Stages) -> str:
    if stages.periods:
        periods = " and ".join(f"{period:.5g}" for period in stages.periods)
        return f"seasonal, with {'periods' if len(stages.periods) > 1 else 'period'} {periods}"
    if stages.doubt == "explosive":
        return "unclear, with exponential change"
    return plain_name(stages.fitted) if stages.fitted and stages.process != "unclear" else "unclear"


def headline(stages: Stages) -> str:
    title = _title(stages)
    leading, events = _leading(stages), _events(stages)
    if leading:
        first = counted([event for event in events if event.kind == leading[0].kind])
        return first if title == "unclear" else f"{first}; otherwise {title}"
    if events:
        return f"{title}; also {counted(events)}" if ", with" in title else f"{title}, with {counted(events)}"
    return title


def summary(stages: Stages) -> str:
    first = {code_of(event) for event in _leading(stages)}
    notes = event_notes(stages.series, stages.decomposition.events)
    sentences = [note.message for note in notes if note.code in first] + verdict(stages)
    sentences += [note.message for note in notes if note.code not in first]
    return " ".join(sentences + caveats(stages)[: max(MOST_SENTENCES - 1 - len(sentences), 1)])


def next_step(stages: Stages) -> Advice | None:
    """It keeps the transforms that were sent, and the periods."""
    options: dict[str, Option] = {}
    if stages.sent.transform:
        options["transform"] = stages.sent.transform
    if stages.sent.given_periods is not None:
        options["period"] = stages.sent.given_periods or "none"
    if stages.doubt == "sparse":
        return CLOSE_GAPS
    if any(map(_goes_on, stages.decomposition.events)):
        return Advice("Find out what is happening before you forecast", options, "events")
    if not stages.fitted or stages.doubt in ("explosive", "deterministic", "fixed"):
        return None
    # A seasonal series' variance mostly follows its season, which GARCH cannot, and `forecast`'s scale can.
    if stages.is_clustered and stages.fitted.noise == "gaussian" and not stages.periods:
        if stages.took_log:
            options["transform"] = stages.series.transform
        return Advice("Next, model the changing variance", options | {"noise": "garch_t"}, "fit")
    if stages.process == "white_noise" and not stages.decomposition.events:
        return None
    return Advice("Next, see what comes", options, "forecast")
