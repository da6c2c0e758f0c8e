"""Running the workers: how many, with what environment, under a supervisor that replaces any that dies."""

import gc
import math
import os
import shutil
import signal
import sys
import tempfile
import threading
from functools import partial
from multiprocessing import parent_process
from pathlib import Path
from typing import Any

import uvicorn
from prometheus_client.multiprocess import mark_process_dead

from service import logs
from service.api.runtime.cpus import usable_cpus
from service.api.runtime.ports import claim
from service.api.runtime.uvicorn_internals import STARTUP_FAILURE, Supervisor
from service.settings import MIB, Limits, Settings

# A worker that does not answer for this long is replaced. Parsing the largest body holds Python's lock for about 2 s.
HEALTH_CHECK_SECONDS = 10
# Page faults are otherwise a third of the time of a large request, so blocks come in huge pages and some freed memory
# is kept. One arena stops each thread from keeping its own.
MALLOC = {"hugetlb": 1, "arena_max": 1, "mmap_threshold": 32 * MIB, "trim_threshold": 128 * MIB}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"json": {"class": "service.logs.Handler"}},
    "root": {"handlers": ["json"], "level": "WARNING"},
}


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


def _stop_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


def create_worker() -> Any:
    """The application, in a worker process."""
    gc.disable()  # loading makes millions of lasting objects, and little garbage
    try:
        from service.app import create_app
        from service.render import plots

        app = create_app()
        app.openapi()  # FastAPI would build it on the event loop, for the first to ask
        plots.warm()
    except Exception as error:  # the supervisor would try again for ever
        logs.write("error", "start_failed", message=str(error), **logs.describe(error))
        sys.exit(STARTUP_FAILURE)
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
            http="service.api.runtime.uvicorn_internals:Protocol",
            ws="none",
            log_config=LOGGING,
            log_level=settings.log_level,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=math.ceil(limits.deadline_seconds) + 5,
            timeout_worker_healthcheck=HEALTH_CHECK_SECONDS,
        )
        with claim(settings.host, settings.port) as listener:
            host, port = listener.getsockname()[:2]
            if settings.log_level == "info":
                logs.write("info", f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}")
            supervisor = Supervisor(config, listener, on_death=partial(mark_process_dead, path=scratch))
            supervisor.run()
    if supervisor.has_failed:
        sys.exit(STARTUP_FAILURE)
