"""Where work runs, and when it is turned away.

A step that is over in about a millisecond runs on the event loop, because a thread would cost more than the step.
Others go to a lane of threads: one for quick work and one for long, so that neither waits behind the other. A lane
admits by slots and by memory, and keeps a short queue.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from service.api.runtime import metrics
from service.domain.deadline import Deadline, current_deadline
from service.errors import Busy
from service.settings import MIB, Settings

T = TypeVar("T")


class Cost(NamedTuple):
    seconds: float
    memory: int

    def within(self, allowance: "Cost") -> bool:
        return self.seconds <= allowance.seconds and self.memory <= allowance.memory


NOTHING = Cost(-1, -1)
INLINE = Cost(0.002, 16 * MIB)
QUICK = Cost(0.1, 64 * MIB)


def busy() -> Busy:
    return Busy(
        "busy", "The service has more work than it can take now. Try again after the Retry-After header's wait."
    )


# Overflow and the like show in results, which are checked; NumPy's warnings would only reach the log.
@np.errstate(all="ignore")
def _advance(work: Generator[Cost, None, T], allowance: Cost, deadline: Deadline | None = None) -> Cost | T:
    """Take steps until one costs more than the allowance, and give that cost or the outcome."""
    current_deadline.set(deadline)
    try:
        while (cost := next(work)).within(allowance):
            pass
    except StopIteration as finished:
        outcome: T = finished.value
        return outcome
    return cost


class Lane:
    """Threads behind a first-come queue. Only the event loop touches its state."""

    def __init__(self, name: str, slots: int, memory: int, queue_length: int) -> None:
        self.slots, self.memory, self.queue_length = slots, memory, queue_length
        self.running: list[int] = []
        self.waiting: deque[tuple[int, asyncio.Future[None]]] = deque()
        self.threads = ThreadPoolExecutor(slots, f"lagwise-{name}")
        self.gauges = metrics.RUNNING.labels(name), metrics.QUEUED.labels(name)

    @property
    def is_full(self) -> bool:
        return len(self.waiting) + len(self.running) >= self.queue_length + self.slots

    def _admit(self) -> None:
        # Work that needs more memory than the whole lane has runs alone.
        while self.waiting and len(self.running) < self.slots:
            if self.running and sum(self.running) + self.waiting[0][0] > self.memory:
                break
            memory, turn = self.waiting.popleft()
            self.running.append(memory)
            turn.set_result(None)
        self.gauges[0].set(len(self.running))
        self.gauges[1].set(len(self.waiting))

    def _release(self, memory: int) -> None:
        self.running.remove(memory)
        self._admit()

    async def run(
        self, step: Callable[[], T], memory: int, again: bool, patience: float, gone: asyncio.Future[None]
    ) -> T:
        """Run a step in its turn. Work that has been in this lane already goes to the head of the queue."""
        if self.is_full and not again:
            raise busy()
        loop = asyncio.get_running_loop()
        place = memory, loop.create_future()
        (self.waiting.appendleft if again else self.waiting.append)(place)
        self._admit()
        try:
            if not place[1].done():
                await asyncio.wait((place[1], gone), timeout=patience, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            if place[1].done():
                self._release(memory)
            raise
        finally:
            if not place[1].done():
                self.waiting.remove(place)
                self._admit()
        if not place[1].done():
            raise busy()
        # The slot is the thread's until it returns, whatever becomes of the request.
        outcome = loop.run_in_executor(self.threads, step)
        outcome.add_done_callback(lambda _: self._release(memory))
        return await asyncio.shield(outcome)


class Scheduler:
    def __init__(self, settings: Settings, deadline_seconds: float) -> None:
        slots, queue = settings.work_slots, settings.queue_length
        self.quick = Lane("quick", slots, slots * QUICK.memory, 4 * queue)
        self.long = Lane("long", slots, settings.work_memory_bytes, queue)
        self.patience, self.deadline_seconds = settings.queue_seconds, deadline_seconds

    async def run(self, work: Generator[Cost, None, T], departure: Callable[[], Awaitable[None]]) -> T:
        """Drive work to its end. It is stopped at its deadline, or when `departure` says that the client has left."""
        step: Cost | T = next(work)
        while isinstance(step, Cost) and step.within(INLINE):
            # Taking turns is fair, and faster: concurrent requests then run the same code while it is in the cache.
            await asyncio.sleep(0)
            step = _advance(work, NOTHING)
        if not isinstance(step, Cost):
            await asyncio.sleep(0)
            return step
        deadline = Deadline(self.deadline_seconds, time.monotonic())
        gone = asyncio.ensure_future(departure())
        gone.add_done_callback(lambda _: setattr(deadline, "abandoned", True))
        lane = None
        try:
            while isinstance(step, Cost):
                again = lane is self.long
                lane = self.quick if step.within(QUICK) else self.long
                allowance = QUICK if lane is self.quick else Cost(float("inf"), max(2 * step.memory, QUICK.memory))
                turn = partial(_advance, work, allowance, deadline)
                step = await lane.run(turn, allowance.memory, again, self.patience, gone)
            return step
        finally:
            gone.cancel()
