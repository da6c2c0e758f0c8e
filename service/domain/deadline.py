"""Stopping long work. A loop that can run for more than a moment calls `checkpoint` between its steps."""

import time
from contextvars import ContextVar
from dataclasses import dataclass

from service.errors import Busy


@dataclass
class Deadline:
    """When work must stop. Another thread sets `abandoned` once nobody waits for the answer."""

    seconds: float
    started: float
    abandoned: bool = False


current_deadline: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


def checkpoint() -> None:
    """Raise `Busy` if the work in this context should stop."""
    deadline = current_deadline.get()
    if deadline and (deadline.abandoned or time.monotonic() - deadline.started > deadline.seconds):
        raise Busy(
            "deadline_exceeded",
            f"The work was stopped at the limit deadline_seconds, {deadline.seconds:g}. "
            "Send less in one request, or raise LAGWISE_DEADLINE_SECONDS.",
        )
