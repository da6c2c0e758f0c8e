"""Running the workers: how many, with what environment, under a supervisor that replaces any that dies."""

import gc
import math
import os
import shutil
import signal
import socket
import sys
import tempfile
import threading
from multiprocessing import parent_process
from pathlib import Path
from typing import Any, NamedTuple

import uvicorn
from uvicorn.supervisors import Multiprocess

from service.settings import MIB, Limits, Settings

CGROUP = Path("/sys/fs/cgroup")
# Page faults are otherwise a third of the time of a large request, so blocks come in huge pages and some freed memory
# is kept. One arena stops each thread from keeping its own.
MALLOC = {"hugetlb": 1, "arena_max": 1, "mmap_threshold": 32 * MIB, "trim_threshold": 128 * MIB}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"json": {"class": "service.logs.Handler"}},
    "root": {"handlers": ["json"], "level": "WARNING"},
}


def usable_cpus(cgroup: Path = CGROUP) -> int:
    """The CPUs that this process may run on, or fewer under a container's quota."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")):
        try:
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in files).split())
        except (OSError, ValueError):  # no such controller, or no quota
            continue
        if quota > 0:
            return max(1, min(cpus, math.ceil(quota / period)))
    return cpus


def _prepare_environment(scratch: Path, workers: int) -> None:
    """What the workers' libraries read as they load."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    # A second thread shortens the reading of a large file by a quarter, and is idle otherwise.
    os.environ.setdefault("POLARS_MAX_THREADS", str(min(usable_cpus(), max(2, usable_cpus() // workers))))
    os.environ.setdefault("GLIBC_TUNABLES", ":".join(f"glibc.malloc.{name}={size}" for name, size in MALLOC.items()))
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(scratch)
    # numba and Matplotlib will not read a cache that they cannot write to, so a read-only one is copied.
    for name, usual in (("NUMBA_CACHE_DIR", Path(__file__).parents[2]), ("MPLCONFIGDIR", Path.home())):
        given = os.environ.get(name)
        place = Path(given or usual)
        if not os.access(next(folder for folder in (place, *place.parents) if folder.exists()), os.W_OK):
            os.environ[name] = str(scratch / name)
            if given and place.is_dir():
                shutil.copytree(place, scratch / name, copy_function=shutil.copyfile)
                for folder, _, _ in os.walk(scratch / name):
                    os.chmod(folder, 0o700)


def _bind(family: int, address: tuple[Any, ...]) -> socket.socket:
    own = socket.socket(family)
    for option in (socket.SO_REUSEADDR, socket.SO_REUSEPORT):
        own.setsockopt(socket.SOL_SOCKET, option, 1)
    own.bind(address)
    return own


class OwnSocket(NamedTuple):
    """Arrives in each worker as a socket of its own, among which Linux spreads the connections.

    On one shared socket a single worker accepts a whole burst of them, and keeps them.
    """

    family: int
    address: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return _bind, tuple(self)


def _stop_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def create_worker() -> Any:
    """The application, in a worker process."""
    gc.disable()  # loading makes millions of lasting objects, and little garbage
    from service.app import create_app
    from service.render import plots

    app = create_app()
    plots.warm()
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    gc.enable()
    sys.setswitchinterval(0.001)  # the event loop waits this long for the GIL each time that a thread has it
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    return app


def serve(settings: Settings, limits: Limits) -> None:
    workers = settings.workers or usable_cpus()
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="lagwise-", dir=memory) as scratch:
        _prepare_environment(Path(scratch), workers)
        config = uvicorn.Config(
            "service.api.runtime.server:create_worker",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=workers,
            http="service.api.runtime.protocol:Protocol",
            ws="none",
            log_config=LOGGING,
            log_level=settings.log_level,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=math.ceil(limits.deadline_seconds) + 5,
            timeout_worker_healthcheck=30,
        )
        listener: Any = config.bind_socket()  # fails here if the port is taken
        if sys.platform == "linux":
            with listener:
                listener = OwnSocket(listener.family, listener.getsockname())
        # uvicorn leaves a lone worker unsupervised, so the supervisor is started here for any number.
        Multiprocess(config, [listener]).run()
