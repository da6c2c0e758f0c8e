"""Generate a client from the OpenAPI document with a standard generator, and call the real server with it."""

import subprocess
import sys
import tempfile

from tests.servers import running

with tempfile.TemporaryDirectory() as folder, running() as server:
    options = ["--path", "openapi/openapi.json", "--meta", "none", "--output-path", f"{folder}/generated"]
    subprocess.run(["openapi-python-client", "generate", *options], check=True)
    sys.path.append(folder)
    from generated import Client
    from generated.api.series import ljung_box
    from generated.models import LjungBoxRequest

    body = LjungBoxRequest(series=list(range(1, 51)), lags=5)
    reply = ljung_box.sync(client=Client(server.url), body=body)
    assert round(reply.statistic, 6) == 187.268388, reply
    print(f"The generated client works: {reply.conclusion}")
