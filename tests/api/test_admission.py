"""The scheduler and the upload guard, with work that the test controls."""

import asyncio
import threading
import time

import pytest

from service.api.problems import Stalled
from service.api.runtime import admission, watch
from service.api.runtime.admission import Need, Scheduler
from service.api.runtime.batches import run_each
from service.api.runtime.transfer import Transit
from service.domain.deadline import checkpoint, reserve
from service.errors import Busy, OutOfTime, Unanswerable
from service.settings import MIB, Limits, Settings

LARGE, SMALL, BRIEF = Need(100 * MIB), Need(MIB), Need(0, is_brief=True)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(admission, "QUICK_SECONDS", 0.02)
    monkeypatch.setattr(watch, "GRACE_SECONDS", 0.02)


def spin(until, checks=True):
    while not until.is_set():
        if checks:
            checkpoint()
        sum(range(1000))


def work(need, release=None, checks=True):
    yield need
    if release:
        spin(release, checks)
    return threading.current_thread().name


def submit(scheduler, *arguments, leave=None):
    return asyncio.ensure_future(scheduler.run(work(*arguments), (leave or asyncio.Event()).wait))


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.002)


def test_only_brief_work_runs_on_the_event_loop():
    async def scenario():
        scheduler = Scheduler(Settings(), Limits())
        assert await submit(scheduler, BRIEF) == threading.current_thread().name
        assert await submit(scheduler, Need(0)) != threading.current_thread().name

    asyncio.run(scenario())


def test_large_work_fills_its_lane_and_no_other():
    async def scenario():
        scheduler, release = Scheduler(Settings(work_slots=1, queue_length=1), Limits()), threading.Event()
        admitted = [submit(scheduler, LARGE, release) for _ in range(2)]
        try:
            with pytest.raises(Busy):
                await submit(scheduler, LARGE)
            assert await submit(scheduler, SMALL)
            with pytest.raises(Busy):  # it overruns, and there is nowhere for it to go
                await submit(scheduler, SMALL, release)
        finally:
            release.set()
        assert all(await asyncio.gather(*admitted))

    asyncio.run(scenario())


@pytest.mark.parametrize("checks", [True, False], ids=["with checkpoints", "without"])
def test_work_that_overruns_gives_up_its_quick_slot(checks):
    async def scenario():
        scheduler, release = Scheduler(Settings(work_slots=1), Limits()), threading.Event()
        hogs = [submit(scheduler, SMALL, release, checks) for _ in range(3)]
        try:
            await until(lambda: (len(scheduler.long.running), len(scheduler.long.waiting)) == (1, 2))
            assert await submit(scheduler, SMALL)
            assert not any(hog.done() for hog in hogs)
        finally:
            release.set()
        assert all(await asyncio.gather(*hogs))
        assert scheduler.long.running + scheduler.long.waiting + scheduler.quick.running == []

    asyncio.run(scenario())


def test_work_waits_for_memory_but_not_for_ever():
    async def scenario():
        scheduler = Scheduler(Settings(work_memory_bytes=500 * MIB, queue_seconds=0.05), Limits())
        release, large = threading.Event(), Need(400 * MIB)
        first = submit(scheduler, large, release)
        try:
            with pytest.raises(Busy):
                await submit(scheduler, large)
        finally:
            release.set()
        await first
        assert await submit(scheduler, Need(900 * MIB))

    asyncio.run(scenario())


def test_work_that_finds_it_needs_more_memory_waits_for_it():
    def growing():
        yield SMALL
        reserve(400 * MIB)
        return "done"

    async def scenario():
        scheduler, release = Scheduler(Settings(work_memory_bytes=500 * MIB), Limits()), threading.Event()
        first = submit(scheduler, LARGE, release)
        second = asyncio.ensure_future(scheduler.run(growing(), asyncio.Event().wait))
        try:
            await until(lambda: [place.memory for place in scheduler.long.waiting] == [400 * MIB])
            assert (second.done(), scheduler.quick.running) == (False, [])
        finally:
            release.set()
        assert (await asyncio.gather(first, second))[1] == "done"

    asyncio.run(scenario())


@pytest.mark.parametrize("need", [SMALL, LARGE])
@pytest.mark.parametrize("cause", ["deadline_seconds", "max_work_seconds", "departure"])
def test_work_stops_at_a_limit_or_when_the_client_leaves(need, cause):
    async def scenario():
        leaves = cause == "departure"
        scheduler, leave = Scheduler(Settings(), Limits() if leaves else Limits(**{cause: 0.05})), asyncio.Event()
        endless = submit(scheduler, need, threading.Event(), leave=leave)
        if leaves:
            asyncio.get_running_loop().call_later(0.05, leave.set)
        with pytest.raises(Busy) if leaves else pytest.raises(OutOfTime, match=cause):
            await asyncio.wait_for(endless, 20)
        assert scheduler.long.running + scheduler.quick.running == []

    asyncio.run(scenario())


def run_batch(function, items, limits, cores):
    def batch():
        yield LARGE
        return run_each(function, items)

    async def scenario():
        scheduler = Scheduler(Settings(), limits)
        scheduler.cores = cores
        return await scheduler.run(batch(), asyncio.Event().wait)

    return asyncio.run(scenario())


def test_a_batch_keeps_what_it_finished_by_its_deadline():
    def answer(item):
        if item == "bad":
            raise Unanswerable("too_short", "")
        return spin(threading.Event()) if item == "endless" else item

    items = {"a": 1, "b": "bad", "c": "endless", "d": 4, "e": Unanswerable("no_values", "")}
    outcomes = run_batch(answer, items, Limits(deadline_seconds=0.5), cores=1)
    found = [getattr(outcome, "code", outcome) for outcome in outcomes.values()]
    assert found == [1, "too_short", "deadline_exceeded", "deadline_exceeded", "no_values"]


@pytest.mark.parametrize("cores", [1, 2])
def test_a_slow_batch_uses_idle_cores_and_keeps_its_order(cores):
    def answer(item):
        started = time.thread_time()
        while time.thread_time() - started < 0.004:
            pass
        return item, threading.get_ident()

    outcomes = run_batch(answer, {str(item): item for item in range(40)}, Limits(), cores)
    assert [item for item, _ in outcomes.values()] == list(range(40))
    assert (len({thread for _, thread in outcomes.values()}) > 1) == (cores > 1)


def test_helpers_that_only_wait_for_pythons_lock_are_sent_away():
    def answer(item):
        started = time.thread_time()
        while time.thread_time() - started < 0.004:
            sum(range(1000))
        return threading.get_ident()

    threads = list(run_batch(answer, {str(item): item for item in range(200)}, Limits(), cores=2).values())
    assert len(set(threads[:100])) == 2
    assert len(set(threads[100:])) == 1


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
