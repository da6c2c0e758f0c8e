"""What a user of the generated Python client writes. It must pass mypy, and run."""

import io
import json
import os
from importlib import import_module
from pathlib import Path

from lagwise_client import AuthenticatedClient
from lagwise_client.api.batches import get_batch_events
from lagwise_client.api.models import simulate, theory
from lagwise_client.api.series import acf, diagnose, fit, ljung_box
from lagwise_client.models import (
    AcfRequest,
    BatchEvents,
    DiagnoseRequest,
    Diagnosis,
    Events,
    Fit,
    FitRequest,
    LjungBoxRequest,
    Model,
    NoteCode,
    Portmanteau,
    Problem,
    ProblemCode,
    SimulateRequest,
    Simulation,
    Theory,
    TheoryRequest,
)
from lagwise_client.types import File

# A key is ignored where the service has none.
client = AuthenticatedClient(base_url=os.environ["LAGWISE_URL"], token="unused", raise_on_unexpected_status=True)

simulated = simulate.sync(client=client, body=SimulateRequest(model=Model(ar=[0.6]), n=300, seed=1))
assert isinstance(simulated, Simulation), simulated
series: list[float | None] = [None, *simulated.paths[0]]

fitted = fit.sync(client=client, body=FitRequest(series=series, order=[1, 0, 0]))
assert isinstance(fitted, Fit), fitted
assert abs((fitted.rows[0].estimate or 0) - 0.6) < 0.15
assert NoteCode.ENDS_TRIMMED in [note.code for note in fitted.notes]
assert isinstance(theory.sync(client=client, body=TheoryRequest(model=fitted.model)), Theory)
assert isinstance(diagnose.sync(client=client, body=DiagnoseRequest(series=series)), Diagnosis)

tested = ljung_box.sync(client=client, body=LjungBoxRequest(series=list(range(1, 51)), lags=5))
assert isinstance(tested, Portmanteau), tested
assert round(tested.statistic, 6) == 187.268388

table = File(io.BytesIO("\n".join(map(str, range(1, 51))).encode()))
from_file = ljung_box.sync(client=client, body=table, lags=5)
assert isinstance(from_file, Portmanteau), from_file
assert from_file.statistic == tested.statistic

refused = acf.sync(client=client, body=AcfRequest(series=[1, 1, 1, 1, 1]))
assert isinstance(refused, Problem), refused
assert refused.code is ProblemCode.CONSTANT_SERIES

fleet = get_batch_events.sync(client=client, source="prometheus", query="load", start="0", end="3540")
assert isinstance(fleet, BatchEvents), fleet
result = fleet.results['{pod="a"}']
assert isinstance(result, Events), result
assert result.latest.anomalous

# The client reads the reply to every example in the document.
for methods in json.loads(Path("openapi.json").read_text())["paths"].values():
    if operation := methods.get("post"):
        call = import_module(f"lagwise_client.api.{operation['tags'][0]}.{operation['operationId']}")
        content = operation["requestBody"]["content"]["application/json"]
        request = getattr(call, content["schema"]["$ref"].rpartition("/")[2])
        for example in content["examples"].values():
            reply = call.sync_detailed(client=client, body=request.from_dict(example["value"]))
            assert reply.status_code == 200, reply.content
            assert reply.parsed.to_dict() == json.loads(reply.content), operation["operationId"]

print("The generated Python client works.")
