"""Real servers on loopback, for the tests and the benchmarks."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import httpx2

LAGWISE = str(Path(sys.executable).with_name("lagwise"))


class Server(NamedTuple):
    url: str
    process: subprocess.Popen

    @property
    def workers(self):
        """The ids of the worker processes (Linux only)."""
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()
        return [int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=120):
    """The first true value of `condition`, which may fail to connect until then."""
    last_moment = time.monotonic() + seconds
    while time.monotonic() < last_moment:
        with contextlib.suppress(httpx2.TransportError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError(f"still waiting after {seconds} s")


@contextlib.contextmanager
def started(command, url, probe, env=None, log=subprocess.DEVNULL):
    """Run a server until the block ends, once `probe` answers."""
    process = subprocess.Popen(command, env=os.environ | (env or {}), stdout=log, stderr=log)
    try:
        eventually(lambda: process.poll() is not None or httpx2.get(url + probe, verify=False).is_success)
        assert process.poll() is None, f"{command[0]} stopped with status {process.returncode}"
        yield Server(url, process)
    finally:
        process.terminate()
        process.wait(90)


def running(env=None, workers=1, port=None, log=subprocess.DEVNULL):
    """`lagwise serve`, with `env` added to the environment."""
    port = port or free_port()
    command = [LAGWISE, "serve", "--port", str(port), "--workers", str(workers)]
    return started(command, f"http://127.0.0.1:{port}", "/readyz", env, log)


def nginx(folder, ports, log=subprocess.DEVNULL):
    """nginx with deploy/nginx.conf, in front of two replicas."""
    front = free_port()
    site = (
        (Path(__file__).parents[1] / "deploy/nginx.conf")
        .read_text()
        .replace("listen 8000", f"listen 127.0.0.1:{front}")
    )
    for number, port in enumerate(ports, 1):
        site = site.replace(f"lagwise-{number}:8000", f"127.0.0.1:{port}")
    spools = "".join(
        f"{kind}_temp_path {folder}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    Path(folder).chmod(0o755)
    Path(folder, "nginx.conf").write_text(f"daemon off; pid {folder}/pid; events {{}} http {{ {spools} {site} }}")
    return started(
        ["nginx", "-e", "stderr", "-c", f"{folder}/nginx.conf"], f"http://127.0.0.1:{front}", "/readyz", log=log
    )
