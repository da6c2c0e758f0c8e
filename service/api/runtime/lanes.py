"""A lane: a few slots and some memory, behind a short queue. Only the event loop changes one."""

import asyncio
from dataclasses import dataclass, field

from service.api.runtime import metrics
from service.errors import Busy


def busy() -> Busy:
    detail = "The service has more work than it can take now. Try again after the Retry-After header's wait."
    return Busy("busy", detail)


@dataclass(eq=False)
class Place:
    """A request's place in a lane: in the queue until `turn` is done, and then in a slot."""

    lane: "Lane"
    memory: int
    rank: float
    turn: asyncio.Future[None] = field(default_factory=asyncio.Future)

    def leave(self) -> None:
        (self.lane.running if self.turn.done() else self.lane.waiting).remove(self)
        self.lane.admit()


class Lane:
    def __init__(self, name: str, slots: int, memory: int, queue_length: int) -> None:
        self.slots, self.memory, self.queue_length = slots, memory, queue_length
        self.running: list[Place] = []
        self.waiting: list[Place] = []
        self.running_gauge = metrics.RUNNING.labels(name)
        self.waiting_gauge = metrics.QUEUED.labels(name)
        self.memory_summary = metrics.MEMORY.labels(name)

    @property
    def is_full(self) -> bool:
        return len(self.waiting) + len(self.running) >= self.queue_length + self.slots

    @property
    def reserved(self) -> int:
        return sum(place.memory for place in self.running)

    def join(self, memory: int, rank: float) -> Place:
        """Take a place. The lowest rank has the next turn."""
        place = Place(self, memory, rank)
        self.waiting.append(place)
        self.admit()
        return place

    def admit(self) -> None:
        while self.waiting and len(self.running) < self.slots:
            first = min(self.waiting, key=lambda place: place.rank)
            # Work that needs more memory than the whole lane has runs alone.
            if self.running and self.reserved + first.memory > self.memory:
                break
            self.waiting.remove(first)
            self.running.append(first)
            self.memory_summary.observe(first.memory)
            first.turn.set_result(None)
        self.running_gauge.set(len(self.running))
        self.waiting_gauge.set(len(self.waiting))
