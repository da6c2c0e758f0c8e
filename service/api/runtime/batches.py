"""Running the items of a batch: on idle cores too where that pays, and keeping what is done when time runs out."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, NamedTuple, TypeVar

from service.api.runtime.watch import Watch, current_watch
from service.domain.deadline import checkpoint
from service.errors import OutOfTime, Refusal, Unanswerable

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Only kernels release Python's lock, so more threads than this gain nothing, and neither do items quicker than this.
MOST_HELPERS = 3
SLOW_ITEM_SECONDS = 0.004
# Threads that mostly wait for the lock are slower than one. So the work runs alone for this long, and helpers must then
# show a gain, after as long again and this many items, or they are sent away.
TRIAL_SECONDS, TRIAL_ITEMS, LEAST_GAIN = 0.1, 10, 1.15
HELPERS = ThreadPoolExecutor(MOST_HELPERS, "lagwise-helper")


class _Trial(NamedTuple):
    """The state of a run when its first helper was called."""

    started: float
    items_left: int
    seconds_an_item: float

    def has_failed(self, items_left: int) -> bool:
        seconds, items = time.monotonic() - self.started, self.items_left - items_left
        return seconds > TRIAL_SECONDS and items >= TRIAL_ITEMS and seconds * LEAST_GAIN > items * self.seconds_an_item


class _Run(Generic[Item, Outcome]):
    """The items that are left, and the outcomes so far. Any number of threads may take from it."""

    def __init__(self, function: Callable[[Item], Outcome], items: Mapping[str, Item | Refusal]) -> None:
        self.function = function
        self.left = deque((name, item) for name, item in items.items() if not isinstance(item, Refusal))
        self.outcomes: dict[str, Outcome | Refusal] = {}
        self.helpers: list[Future[None]] = []
        self.wants_help = True

    def take_one(self) -> None:
        checkpoint()
        try:
            name, item = self.left.popleft()
        except IndexError:  # another thread took the last
            return
        try:
            self.outcomes[name] = self.function(item)
        except Unanswerable as refusal:
            self.outcomes[name] = refusal.with_traceback(None)

    def help(self, watch: Watch, cores_needed: int) -> None:
        with watch.over_this_thread():
            while self.left and self.wants_help and watch.idle_cores() >= cores_needed:
                self.take_one()

    def call_helper(self, watch: Watch) -> None:
        cores_needed = sum(not helper.done() for helper in self.helpers) + 1
        if watch.is_long and cores_needed <= min(watch.idle_cores(), MOST_HELPERS):
            self.helpers.append(HELPERS.submit(self.help, watch, cores_needed))

    def finish(self) -> None:
        watch, started, time_used = current_watch.get(), time.monotonic(), time.thread_time()
        try:
            taken, trial = 0, None
            while self.left:
                self.take_one()
                taken += 1
                if trial and trial.has_failed(len(self.left)):
                    self.wants_help = False
                is_slow = time.monotonic() - started > max(taken * SLOW_ITEM_SECONDS, TRIAL_SECONDS)
                if watch and self.wants_help and is_slow:
                    self.call_helper(watch)
                if self.helpers and not trial:
                    trial = _Trial(time.monotonic(), len(self.left), (time.thread_time() - time_used) / taken)
        finally:
            self.left.clear()
            begun = [helper for helper in self.helpers if not helper.cancel()]
            wait(begun)
        for helper in begun:
            helper.result()


def run_each(function: Callable[[Item], Outcome], items: Mapping[str, Item | Refusal]) -> dict[str, Outcome | Refusal]:
    """By name, each item's outcome or the reason that it has none. An item that is a refusal stays one."""
    run = _Run(function, items)
    refused = {name: item for name, item in items.items() if isinstance(item, Refusal)}
    try:
        run.finish()
    except OutOfTime as stop:
        refused = dict.fromkeys(items, stop.with_traceback(None)) | refused
    return {name: run.outcomes[name] if name in run.outcomes else refused[name] for name in items}
