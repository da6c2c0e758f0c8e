"""What the text of a query says about the series that it gives."""

import re
from collections.abc import Iterator
from contextlib import suppress

from service.advice import Advice
from service.domain.results import Note
from service.domain.series.metrics import is_counter_name
from service.domain.series.step import describe_duration, parse_duration
from service.errors import Unanswerable

STRING_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|`[^`]*+`?|#.*""")
# A name with the bracket that may follow it, any other round bracket, or the length of a range or a subquery.
TOKEN = re.compile(r"(?P<name>[\w:]++)\s*+(?P<call>\()?|(?P<bracket>[()])|\[\s*(?P<window>[\w.]+)")
# By convention a recording rule is named level:metric:operations, as in job:requests:rate5m.
RECORDED = re.compile(r":\w*?(?<!i)(?:rate|increase)([0-9]+[smhdw])")
ANCHOR = re.compile(rf"{STRING_OR_COMMENT.pattern}|@\s*+(start|end)\s*+\(\s*+\)")
# These read only the last one or two samples of their window, however long it is.
WITHOUT_MEMORY = frozenset(("irate", "idelta", "last_over_time"))


def _tokens(query: str) -> Iterator[re.Match[str]]:
    return TOKEN.finditer(STRING_OR_COMMENT.sub(" ", query))


def _windows(query: str) -> Iterator[str]:
    """The length of each window over which the query averages or adds."""
    calls: list[str] = []
    for token in _tokens(query):
        if token["call"] or token["bracket"] == "(":
            calls.append(token["name"] or "")
        elif token["bracket"]:
            del calls[-1:]
        elif token["name"]:
            yield from RECORDED.findall(token["name"][:200])
        elif WITHOUT_MEMORY.isdisjoint(calls[-1:]):
            yield token["window"]


def overlap_notes(query: str, step_seconds: float) -> tuple[Note, ...]:
    """A note if neighbouring values are made from some of the same samples."""
    lengths = {}
    for window in set(_windows(query)):
        with suppress(Unanswerable):  # what is no duration is for the source to judge
            lengths[parse_duration(window).seconds or 0] = window
    longest = max(lengths, default=0)
    if longest <= step_seconds:
        return ()
    message = (
        f"The query's window, {describe_duration(longest)}, is longer than the step, "
        f"{describe_duration(step_seconds)}. Neighbouring values share samples, so autocorrelation is built in, "
        "whatever the metric does."
    )
    return (Note("overlapping_windows", message, Advice("Keep the windows apart", {"step": lengths[longest]})),)


def anchored(query: str, start: str, end: str) -> str:
    """With times for `@ start()` and `@ end()`, which would otherwise be those of each part of a long range."""
    times = {"start": start, "end": end}
    return ANCHOR.sub(lambda found: f"@ {times[found[1]]}" if found[1] else found[0], query)


def names_a_counter(query: str) -> bool:
    """Whether the query takes a counter as it is, as `sum(requests_total)` does, which loses the name."""
    tokens = list(_tokens(query))
    if any(token["window"] for token in tokens):
        return False
    return any(token["name"] and not token["call"] and is_counter_name(token["name"]) for token in tokens)
