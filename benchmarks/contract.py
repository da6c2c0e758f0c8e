"""Schemathesis against a real server: no 500, no hang, and no reply that breaks the OpenAPI document.

python -m benchmarks.contract --examples 2000
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import httpx2

from tests.servers import running

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", default="15", help="generated requests for each route")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--phases", default="examples,fuzzing")
    options = parser.parse_args()
    # Replies of millions of values would take Schemathesis minutes each to check.
    small = {"LAGWISE_MAX_VALUES": "20000", "LAGWISE_MAX_LAGS": "500", "LAGWISE_MAX_HORIZON": "500"}
    with running(small) as server, tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        command += ["--checks", CHECKS, "--max-examples", options.examples, "--seed", options.seed]
        command += ["--phases", options.phases, "--request-timeout", "30", "--suppress-health-check", "all"]
        status = subprocess.run([*command, "--warnings", "off", "--generation-database", "none"], cwd=folder).returncode
        counts = Counter()
        for code, count in re.findall(r'status="(\d+)"\} (\S+)', httpx2.get(f"{server.url}/metrics").text):
            counts[code] += int(float(count))
    print(f"{counts.total():,} requests, by status: {dict(sorted(counts.items()))}")
    sys.exit(status)


if __name__ == "__main__":
    main()
