"""Schemathesis against a real server: no 500, no hang, and no reply that breaks the OpenAPI document.

python -m benchmarks.contract --examples 2000
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import httpx2

from benchmarks.contract_hooks import answer_as_a_source
from tests.servers import running
from tests.sources.servers import stand_in

COUNTER = re.compile(r'lagwise_requests_total\{route="(.*?)",status="(\d+)"\} (\S+)')
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,reply_fits_its_schema"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", default="15", help="generated requests for each route")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--phases", default="examples,fuzzing")
    options = parser.parse_args()
    # Replies of millions of values would take Schemathesis minutes each to check.
    small = {"LAGWISE_MAX_VALUES": "20000", "LAGWISE_MAX_LAGS": "500", "LAGWISE_MAX_HORIZON": "500"}
    with (
        stand_in(answer_as_a_source) as source,
        running(small | {"LAGWISE_SOURCES": f"main=http://{source.address}"}) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        command += ["--checks", CHECKS, "--max-examples", options.examples, "--seed", options.seed]
        command += ["--phases", options.phases, "--request-timeout", "30", "--suppress-health-check", "all"]
        command += ["--warnings", "off", "--generation-database", "none"]
        env = os.environ | {"SCHEMATHESIS_HOOKS": "benchmarks.contract_hooks", "PYTHONPATH": os.pathsep.join(sys.path)}
        status = subprocess.run(command, cwd=folder, env=env).returncode
        counts, answered = Counter(), 0
        for route, code, count in COUNTER.findall(httpx2.get(f"{server.url}/metrics").text):
            counts[code] += int(float(count))
            if code == "200" and route.startswith("/v1/") and route != "/v1/limits":
                answered += int(float(count))
    print(f"{counts.total():,} requests, by status: {dict(sorted(counts.items()))}")
    print(f"{answered / counts.total():.0%} were answered by an analysis or a model; at least half must be.")
    sys.exit(status or 2 * answered < counts.total())


if __name__ == "__main__":
    main()
