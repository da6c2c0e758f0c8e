"""Where work runs, and when it is turned away.

Only a step with a small proven bound runs on the event loop, where it is cheaper than a thread would be. All other
work starts on a thread of the quick lane, unless its memory alone makes it long. Work that is seen to overrun gives
its quick slot up and queues for the long lane, so no time is ever guessed, and quick work never waits behind long.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np

from service.api.runtime.cpus import usable_cpus
from service.api.runtime.lanes import Lane, Place, busy
from service.api.runtime.watch import Watch
from service.domain.deadline import checkpoint
from service.settings import MIB, Limits, Settings

T = TypeVar("T")

QUICK_SECONDS = 0.2  # how long work may keep a quick slot, and so about the most that it delays the next
QUICK_MEMORY = 48 * MIB  # enough for 150,000 values and their plot


class Need(NamedTuple):
    """What work yields before each step: the most memory that it needs, and whether it surely ends within 2 ms."""

    memory: int
    is_brief: bool = False


@np.errstate(all="ignore")  # as on a thread
def _take_step(work: Generator[Need, None, T]) -> Need | T:
    try:
        return next(work)
    except StopIteration as finished:
        outcome: T = finished.value
        return outcome


def _take_steps(work: Generator[Need, None, T], watch: Watch) -> Need | T:
    """Go on until a step needs more memory than was granted, and give that step or the outcome."""
    with watch.over_this_thread():
        while True:
            checkpoint()
            step = _take_step(work)
            if not isinstance(step, Need) or step.memory > watch.memory:
                return step


class Scheduler:
    def __init__(self, settings: Settings, limits: Limits) -> None:
        slots, queue = settings.work_slots, settings.queue_length
        self.quick = Lane("quick", slots, slots * QUICK_MEMORY, 4 * queue)
        self.long = Lane("long", slots, settings.work_memory_bytes, queue)
        # Work that overran keeps its thread while it queues.
        self.threads = ThreadPoolExecutor(2 * slots + queue, "lagwise")
        self.patience, self.limits, self.cores = settings.queue_seconds, limits, usable_cpus()

    def idle_cores(self) -> int:
        return self.cores - len(self.quick.running) - len(self.long.running)

    async def run(self, work: Generator[Need, None, T], departure: Callable[[], Awaitable[object]]) -> T:
        """Drive work to its end. It is stopped at its deadline, or when `departure` says that the client has left."""
        step: Need | T = next(work)
        while isinstance(step, Need) and step.is_brief:
            # Taking turns is fair, and faster: concurrent requests then run the same code while it is in the cache.
            await asyncio.sleep(0)
            step = _take_step(work)
        if not isinstance(step, Need):
            await asyncio.sleep(0)
            return step
        watch = Watch(self.limits, self.idle_cores)
        gone = asyncio.ensure_future(departure())
        gone.add_done_callback(lambda _: watch.abandon())
        try:
            while isinstance(step, Need):
                step = await self._on_thread(work, self._join(step, watch), watch, gone)
            return step
        finally:
            gone.cancel()

    def _join(self, step: Need, watch: Watch) -> Place:
        """Quick work goes smallest first, and long work in the order in which the requests began."""
        lane = self.quick if step.memory <= QUICK_MEMORY else self.long
        if lane.is_full and not watch.is_long:
            raise busy()
        if lane is self.quick:
            return lane.join(QUICK_MEMORY, rank=step.memory)
        return self._join_long(2 * step.memory, watch)  # twice, so that a larger next step seldom has to queue again

    def _join_long(self, memory: int, watch: Watch) -> Place:
        return self.long.join(memory, rank=-math.inf if watch.is_long else watch.started)

    async def _has_turn(self, place: Place, *or_until: asyncio.Future[Any]) -> bool:
        if not place.turn.done():
            await asyncio.wait((place.turn, *or_until), timeout=self.patience, return_when=asyncio.FIRST_COMPLETED)
        return place.turn.done()

    async def _on_thread(
        self, work: Generator[Need, None, T], place: Place, watch: Watch, gone: asyncio.Future[Any]
    ) -> Need | T:
        outcome = None
        try:
            if not await self._has_turn(place, gone):
                raise busy()
            watch.grant(place.memory, is_long=place.lane is self.long)
            outcome = asyncio.get_running_loop().run_in_executor(self.threads, _take_steps, work, watch)
            timeout = QUICK_SECONDS if place.lane is self.quick else None
            while True:
                await asyncio.wait((outcome, watch.asked), timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
                if outcome.done():
                    return outcome.result()
                # It has overrun, or has asked for more memory. Either way it belongs in the long lane.
                timeout, watch.asked = None, asyncio.Future()
                if place.lane is self.quick and self.long.is_full:
                    watch.deny()
                    continue
                place.leave()
                place = self._join_long(max(place.memory, watch.wanted_memory), watch)
                if await self._has_turn(place, gone, outcome):
                    watch.grant(place.memory, is_long=True)
                else:
                    watch.deny()
        finally:
            if outcome is None or outcome.done():
                place.leave()
            else:  # the request was cancelled, but the place is the thread's until it returns
                watch.abandon()
                outcome.add_done_callback(lambda _: place.leave())
