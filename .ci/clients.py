"""Generate TypeScript and Python clients with standard generators, check their types, and call a real server."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2

from tests.servers import running
from tests.sources.servers import matrix, stand_in

VALUES = [step * step % 7 for step in range(59)] + [90]
REPLY = matrix(({"pod": "a"}, range(0, 3600, 60), VALUES))
COMMANDS = (
    "npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel error",
    "node_modules/.bin/openapi-typescript openapi.json --output lagwise.d.ts",
    "node_modules/.bin/tsc --strict --target es2022 --module nodenext use.ts",
    "node use.js",
    "openapi-python-client generate --path openapi.json --meta none --output-path lagwise_client",
    "mypy --strict --follow-imports silent use.py",
    f"{sys.executable} use.py",
)

with (
    tempfile.TemporaryDirectory() as folder,
    stand_in(lambda request: request.reply(REPLY)) as source,
    running({"LAGWISE_SOURCES": f"prometheus=http://{source.address}"}) as server,
):
    shutil.copytree(Path(__file__).with_suffix(""), folder, dirs_exist_ok=True)
    Path(folder, "openapi.json").write_bytes(httpx2.get(f"{server.url}/openapi.json").content)
    for command in COMMANDS:
        subprocess.run(command.split(), cwd=folder, env=os.environ | {"LAGWISE_URL": server.url}, check=True)
