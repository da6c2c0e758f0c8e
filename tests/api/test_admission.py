"""The scheduler and the upload guard, with work that the test controls."""

import asyncio
import threading
import time

import pytest

from service.api.problems import Stalled
from service.api.runtime.admission import Cost, Scheduler
from service.api.runtime.transfer import Transit
from service.domain.deadline import checkpoint
from service.errors import Busy
from service.settings import MIB, Limits, Settings

LONG, QUICK, TINY = Cost(5, MIB), Cost(0.01, MIB), Cost(0, 0)


def work(cost, release=None):
    yield cost
    while release and not release.is_set():
        checkpoint()
        time.sleep(0.002)
    return threading.current_thread().name


def submit(scheduler, *arguments, leave=None):
    return asyncio.ensure_future(scheduler.run(work(*arguments), (leave or asyncio.Event()).wait))


def test_long_work_fills_its_lane_and_no_other():
    async def scenario():
        scheduler, release = Scheduler(Settings(work_slots=1, queue_length=1), 60), threading.Event()
        admitted = [submit(scheduler, LONG, release) for _ in range(2)]
        with pytest.raises(Busy):
            await submit(scheduler, LONG)
        assert "quick" in await submit(scheduler, QUICK)
        assert await submit(scheduler, TINY) == threading.current_thread().name
        release.set()
        assert all("long" in name for name in await asyncio.gather(*admitted))

    asyncio.run(scenario())


def test_work_waits_for_memory_but_not_for_ever():
    async def scenario():
        scheduler = Scheduler(Settings(work_memory_bytes=500 * MIB, queue_seconds=0.05), 60)
        release, large = threading.Event(), Cost(5, 400 * MIB)
        first = submit(scheduler, large, release)
        with pytest.raises(Busy):
            await submit(scheduler, large)
        release.set()
        await first
        assert "long" in await submit(scheduler, Cost(5, 900 * MIB))

    asyncio.run(scenario())


@pytest.mark.parametrize("deadline", [0.02, 60])
def test_work_stops_at_its_deadline_or_when_the_client_leaves(deadline):
    async def scenario():
        scheduler, leave = Scheduler(Settings(), deadline), asyncio.Event()
        endless = submit(scheduler, LONG, threading.Event(), leave=leave)
        if deadline > 1:
            asyncio.get_running_loop().call_later(0.02, leave.set)
        with pytest.raises(Busy, match="deadline_seconds"):
            await asyncio.wait_for(endless, 20)
        assert scheduler.long.running == []

    asyncio.run(scenario())


def test_a_stalled_upload_is_dropped_and_gives_its_memory_back():
    async def scenario():
        transit, chunks = Transit(MIB, Limits(max_body_bytes=MIB, upload_stall_seconds=0.05)), asyncio.Queue()
        chunks.put_nowait({"type": "http.request", "body": bytes(MIB - 1), "more_body": True})
        stalled = asyncio.ensure_future(transit.receive(chunks.get, MIB))
        await asyncio.sleep(0)
        with pytest.raises(Busy):
            await transit.receive(chunks.get, MIB)
        with pytest.raises(Stalled):
            await stalled
        assert transit.held == 0

    asyncio.run(scenario())
