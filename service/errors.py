"""The ways a request can be refused. `service.api.problems` maps each kind to an HTTP status."""

from collections.abc import Iterable
from itertools import islice

from service.advice import Advice


class Refusal(Exception):
    """A stable `code`, and a `detail` that names the cause and the remedy."""

    def __init__(self, code: str, detail: str, pointer: str | None = None, *, advice: Advice | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.pointer = pointer
        self.advice = advice


class Unreadable(Refusal):
    """The bytes are not a well-formed body of any kind that the service reads."""


class Unsupported(Refusal):
    """The body is a kind of file that the service does not read."""


class TooLarge(Refusal):
    """The data is past a limit."""


class Unanswerable(Refusal):
    """The request was read, but it is invalid or the question has no answer for this data."""


class Busy(Refusal):
    """There is no room for the work now."""


class OutOfTime(Refusal):
    """The work took too long, and would again."""


class SourceFailed(Refusal):
    """A source gave no usable reply."""


class SourceTimedOut(Refusal):
    """A source took too long."""


def quoted(text: object, width: int = 60) -> str:
    """A user's text, cut short and quoted, so that a message stays small whatever was sent."""
    shown = str(text)
    return repr(shown if len(shown) <= width else shown[:width] + "…")


def listed(names: Iterable[object], most: int = 20) -> str:
    """The first few of a user's names, quoted."""
    first = [quoted(name) for name in islice(names, most + 1)]
    return ", ".join(first[:most]) + (", …" if len(first) > most else "")
