"""The domain's advice, worded for someone who writes query strings."""

from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import quote

from service.advice import Advice, Option

T = TypeVar("T")
# By the code of a problem or a note, what is to be said only to someone who uses curl.
FOR_CURL = {
    "newlines_stripped": "curl -d @file strips a file's newlines: send it with --data-binary @file or -F file=@file.",
    "no_future_regressors": "In JSON, send them as future_regressors.",
    "one_line": "To send a file with curl, use --data-binary.",
}


def _spelled(value: Option) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_spelled, value))
    if isinstance(value, bool):
        return "true" if value else "false"
    return quote(value if isinstance(value, str) else f"{value:.15g}", safe=",:")


def advised(text: str, advice: Advice | None, code: str = "") -> str:
    """The text, then the advice as a sentence."""
    if advice is None:
        return f"{text} {FOR_CURL[code]}" if code in FOR_CURL else text
    query = "&".join(f"{name}={_spelled(value)}" for name, value in advice.options.items())
    call = f": call {advice.route}" if advice.route else ""
    options = f" with {query}" if query else ""
    return f"{text} {advice.action}{call}{options}."


def worded(result: T) -> T:
    """A result whose notes, and summary if it has advice of its own, end with their advice."""
    source: Any = result
    changes: dict[str, Any] = {}
    if any(note.advice or note.code in FOR_CURL for note in source.notes):
        changes["notes"] = tuple(
            replace(note, message=advised(note.message, note.advice, note.code)) for note in source.notes
        )
    if advice := getattr(source, "advice", None):
        changes["summary"] = advised(source.summary, advice)
    return replace(source, **changes) if changes else result
