"""The clock on one request's work, which its threads consult at each checkpoint."""

import asyncio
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
# Reading a thread's processor time is a system call, so checkpoints closer together than this pass without a look.
LOOK_SECONDS = 0.001

current_watch: ContextVar["Watch | None"] = ContextVar("watch", default=None)


def _out_of_time(limit: str, seconds: float) -> OutOfTime:
    return OutOfTime(
        "deadline_exceeded",
        f"The work was stopped at the limit {limit}, {seconds:g}. "
        f"Send less in one request, or raise LAGWISE_{limit.upper()}.",
    )


class Watch:
    """The event loop tells it what the work has been granted; the work's threads wait on it for more."""

    def __init__(self, limits: Limits, idle_cores: Callable[[], int]) -> None:
        self.limits = limits
        self.idle_cores = idle_cores
        self.started = time.monotonic()
        self.spent = 0.0  # processor time, over all the work's threads
        self.memory = 0
        self.is_long = False
        self.is_denied = False
        self.is_abandoned = False
        self.changed = threading.Condition()
        self.wanted_memory = 0
        self.asked: asyncio.Future[None] = asyncio.Future()  # done once `wanted_memory` has been raised

    def grant(self, memory: int, is_long: bool) -> None:
        with self.changed:
            self.memory, self.is_long, self.is_denied = memory, is_long, False
            self.changed.notify_all()

    def deny(self) -> None:
        """The long lane has no room. The work goes on until it needs that."""
        with self.changed:
            self.is_denied = True
            self.changed.notify_all()

    def abandon(self) -> None:
        """Nobody waits for the answer."""
        with self.changed:
            self.is_abandoned = True
            self.changed.notify_all()

    def _seconds_left(self) -> float:
        return self.started + self.limits.deadline_seconds - time.monotonic()

    def _go_on_when(self, is_granted: Callable[[], bool]) -> None:
        if not is_granted():
            with self.changed:
                self.changed.wait_for(lambda: is_granted() or self.is_denied or self.is_abandoned, self._seconds_left())
        if self._seconds_left() <= 0:
            raise _out_of_time("deadline_seconds", self.limits.deadline_seconds)
        if self.spent > self.limits.max_work_seconds:
            raise _out_of_time("max_work_seconds", self.limits.max_work_seconds)
        if self.is_abandoned or not is_granted():
            raise busy()

    def _may_run(self) -> bool:
        return self.is_long or self.spent <= GRACE_SECONDS

    def _ask(self, memory: int) -> None:
        self.wanted_memory = max(self.wanted_memory, memory)
        if not self.asked.done():
            self.asked.set_result(None)

    def _set_aside(self, memory: int) -> None:
        if memory > self.memory:
            self.asked.get_loop().call_soon_threadsafe(self._ask, memory)
            self._go_on_when(lambda: self.memory >= memory)

    @contextmanager
    def over_this_thread(self) -> Iterator[None]:
        """Count this thread's time, and answer its checkpoints, until the block ends."""
        last, next_look = time.thread_time(), 0.0

        def check() -> None:
            nonlocal last, next_look
            if time.monotonic() < next_look:
                return
            now = time.thread_time()
            self.spent += now - last
            last = now
            self._go_on_when(self._may_run)
            next_look = time.monotonic() + LOOK_SECONDS

        token = current_watch.set(self)
        try:
            # Overflow and the like show in results, which are checked; NumPy's warnings would only reach the log.
            with watched(check, self._set_aside), np.errstate(all="ignore"):
                yield
        finally:
            current_watch.reset(token)
