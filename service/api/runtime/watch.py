"""The clock on one request's work, which its threads consult at each checkpoint."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from service.api.runtime.lanes import busy
from service.domain.deadline import watched
from service.errors import OutOfTime
from service.settings import Limits

# The processor time that work may use without a slot in the long lane. A small `diagnose` takes well under this.
GRACE_SECONDS = 0.5

current_watch: ContextVar["Watch | None"] = ContextVar("watch", default=None)


def _out_of_time(limit: str, seconds: float) -> OutOfTime:
    return OutOfTime(
        "deadline_exceeded",
        f"The work was stopped at the limit {limit}, {seconds:g}. "
        f"Send less in one request, or raise LAGWISE_{limit.upper()}.",
    )


class Watch:
    def __init__(self, limits: Limits, idle_cores: Callable[[], int]) -> None:
        self.limits = limits
        self.idle_cores = idle_cores
        self.started = time.monotonic()
        self.spent = 0.0  # processor time, over all the work's threads
        self.is_abandoned = False
        self.is_long = False
        self.decided = threading.Event()

    def decide(self, is_long: bool) -> None:
        """Say whether the work has a slot in the long lane. Without one it stops when its grace is used up."""
        self.is_long = is_long
        self.decided.set()

    def abandon(self) -> None:
        """Nobody waits for the answer."""
        self.is_abandoned = True
        self.decided.set()

    def _seconds_left(self) -> float:
        return self.started + self.limits.deadline_seconds - time.monotonic()

    def _check(self) -> None:
        needs_slot = self.spent > GRACE_SECONDS
        if needs_slot and not self.is_long:
            self.decided.wait(self._seconds_left())
        if self._seconds_left() <= 0:
            raise _out_of_time("deadline_seconds", self.limits.deadline_seconds)
        if self.spent > self.limits.max_work_seconds:
            raise _out_of_time("max_work_seconds", self.limits.max_work_seconds)
        if self.is_abandoned or (needs_slot and not self.is_long):
            raise busy()

    @contextmanager
    def over_this_thread(self) -> Iterator[None]:
        """Count this thread's time, and answer its checkpoints, until the block ends."""
        last = time.thread_time()

        def check() -> None:
            nonlocal last
            now = time.thread_time()
            self.spent += now - last
            last = now
            self._check()

        token = current_watch.set(self)
        try:
            # Overflow and the like show in results, which are checked; NumPy's warnings would only reach the log.
            with watched(check), np.errstate(all="ignore"):
                yield
        finally:
            current_watch.reset(token)
