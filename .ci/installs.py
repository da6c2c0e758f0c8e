"""Install the service away from the checkout, as the Dockerfile does and from a git URL, and see it serve.

The Dockerfile's own COPY, ENV, RUN, HEALTHCHECK and CMD lines are run, with a temporary folder for the image.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from string import Template

import httpx2

from tests.servers import free_port, started

ROOT = Path(__file__).resolve().parents[1]
# In a mount namespace of its own, everything but /dev/shm is read-only, as under `docker run --read-only`.
READ_ONLY = ["unshare", "--mount", "sh", "-c", 'mount -o remount,bind,ro / && test ! -w "$PWD" && exec "$@"', "sh"]


def build(folder):
    """Follow the Dockerfile. Gives its environment, health check and command."""
    source, env, commands = folder / "src", os.environ | {"PYTHONPATH": ""}, {}
    source.mkdir()
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", " ").replace("/opt/lagwise", str(folder / "image"))
    for line in text.splitlines():
        word, _, rest = line.partition(" ")
        if word in ("ARG", "ENV"):
            env |= dict(Template(pair).substitute(env).split("=", 1) for pair in shlex.split(rest))
        elif word == "COPY" and not rest.startswith("--from"):
            *names, target = rest.split()
            subprocess.run(["cp", "-r", *names, source / target], cwd=ROOT, check=True)
        elif word == "RUN":
            subprocess.run(rest, shell=True, cwd=source, env=env, check=True)
        elif word in ("HEALTHCHECK", "CMD"):
            commands[word] = json.loads(rest[rest.index("[") :])
    shutil.rmtree(source)
    return env, commands["HEALTHCHECK"], commands["CMD"]


def check_serves(label, command, env, health_check=None):
    port, before = free_port(), time.monotonic()
    env = env | {"LAGWISE_HOST": "127.0.0.1", "LAGWISE_PORT": str(port), "PYTHONPATH": ""}
    with open("log", "w") as log, started(command, f"http://127.0.0.1:{port}", "/readyz", env, log) as server:
        seconds = time.monotonic() - before
        if health_check:
            subprocess.run(health_check, env=env, check=True)
        table = httpx2.post(
            f"{server.url}/v1/simulate?format=csv", json={"model": {"d": 1}, "n": 500, "seed": 1}
        ).content
        assert httpx2.post(f"{server.url}/v1/diagnose", content=table).json()["process"] == "random_walk"
        assert httpx2.post(f"{server.url}/v1/acf?format=png", content=table).content.startswith(b"\x89PNG")
        assert all(httpx2.get(server.url + page).is_success for page in ("/", "/docs", "/openapi.json", "/metrics"))
    print(f"{label}: serves, ready in {seconds:.1f} s")


with tempfile.TemporaryDirectory() as name:
    os.chdir(name)
    env, health_check, command = build(Path(name))
    confined = subprocess.run([*READ_ONLY, "true"], capture_output=True).returncode == 0
    label = "The image's steps, " + ("read-only" if confined else "writable (no mount namespace can be made here)")
    check_serves(
        label, READ_ONLY * confined + command, env | {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}, health_check
    )
    caching = Path("log").read_text()
    assert "data loaded" in caching
    assert "data saved" not in caching, "a kernel was compiled at start"

    pip = [f"{name}/image/bin/pip", "-q", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", f"git+{ROOT.as_uri()}"], check=True)
    subprocess.run([sys.executable, "-m", "venv", "plain"], check=True)
    # Only what the wheel itself declares is installed, at the pinned versions.
    wheel = next(Path(name).glob("*.whl"))
    subprocess.run(["plain/bin/pip", *pip[1:], "install", "-c", ROOT / "requirements.txt", wheel], check=True)
    check_serves(
        "A wheel built from the git URL, first start", [f"{name}/plain/bin/lagwise", "serve"], dict(os.environ)
    )
