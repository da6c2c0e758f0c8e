"""Requests that the OpenAPI document offers to try. A test runs every one."""

from datetime import date, timedelta
from functools import cache
from typing import Any

from service.api.analyses.options import Options
from service.api.operations import Operation
from service.domain.processes.model import Model
from service.domain.processes.simulation import simulate

PROCESSES: dict[str, dict[str, Any]] = {
    "Gaussian white noise": {},
    "Uniform white noise": {"noise": {"type": "uniform"}},
    "Student t white noise": {"noise": {"type": "student_t", "df": 5}},
    "Binary white noise": {"noise": {"type": "binary", "p": 0.25}},
    "Sinusoidal white noise": {"noise": {"type": "sinusoidal"}},
    "GARCH weak white noise": {"noise": {"type": "garch", "omega": 0.05, "alpha": 0.1, "beta": 0.85}},
    "AR(1) about a mean": {"ar": [0.6], "mean": 10},
    "AR(1) in regression form": {"ar": [0.6], "intercept": 4},
    "AR(2) with a cycle": {"ar": [1.5, -0.75]},
    "MA(2)": {"ma": [1.5, 1]},
    "ARMA(1,1)": {"ar": [0.7], "ma": [0.4]},
    "Linear trend plus noise": {"mean": 2, "slope": 0.5},
    "Random walk": {"d": 1},
    "Random walk with drift": {"d": 1, "drift": 0.1},
    "ARIMA(1,1,1)": {"ar": [0.5], "d": 1, "ma": [0.3]},
    "Airline model on logs": {
        "d": 1,
        "ma": [-0.4],
        "seasonal": {"period": 12, "d": 1, "ma": [-0.56]},
        "sigma": 0.037,
        "log": True,
    },
    "A weekly cycle with a level shift": {
        "ar": [0.5],
        "cycles": [{"period": 7, "cos": [3, 1], "sin": [0, 2]}],
        "steps": [{"t": 50, "size": 6}],
    },
}


@cache
def _sample(seed: int) -> list[float]:
    values: list[float] = simulate(Model(ar=(0.6,)), 60, seed=seed).paths[0].round(2).tolist()
    return values


def _options(operation: Operation) -> dict[str, Any]:
    """What an analysis needs beside its series."""
    assert issubclass(operation.request, Options)
    fields, options = operation.request.model_fields, dict(operation.request.EXAMPLE)
    if "other" in fields:
        options["other"] = _sample(3)
    if "regressors" in fields and "future_regressors" not in fields:
        options["regressors"] = {"x": _sample(3)}
    return options


def objects(operation: Operation) -> dict[str, dict[str, Any]]:
    """JSON bodies for a route, by title."""
    if operation.path == "/simulate":
        shock = {"model": {"ma": [0.9, 0.6, 0.3]}, "innovations": [0] * 12, "shocks": [{"t": 8, "size": 10}]}
        start = {"model": {"ar": [0.6]}, "n": 20, "paths": 3, "initial": {"at": "first", "values": [5]}}
        plain = {title: {"model": model, "n": 100, "seed": 1} for title, model in PROCESSES.items()}
        return plain | {"One shock through an MA(3)": shock, "Several paths from a given start": start}
    if operation.path == "/theory":
        return {title: {"model": model, "lags": 10, "times": [1, 2, 10]} for title, model in PROCESSES.items()}
    if operation.tag == "batches":
        return {"Two series": {"series": {"a": _sample(1), "b": _sample(2)}, **_options(operation)}}
    return {"An AR(1) series": {"series": _sample(1), **_options(operation)}}


def _csv(columns: dict[str, list[float]]) -> str:
    lines = [",".join(["date", *columns])]
    for day, values in enumerate(zip(*columns.values(), strict=True)):
        lines.append(",".join(map(str, [date(2024, 1, 1) + timedelta(day), *values])))
    return "\n".join(lines) + "\n"


def tables(operation: Operation) -> dict[str, str]:
    """CSV bodies for a route, by title. A table cannot say which column is which, so the title does."""
    needed = [name for name, field in operation.request.model_fields.items() if field.is_required()]
    if needed:
        column = "column to y and " if operation.tag == "series" else ""
        return {f"Two daily series: set {column}{needed[0]} to x": _csv({"y": _sample(1), "x": _sample(3)})}
    if operation.tag == "batches":
        return {"Two daily series": _csv({"a": _sample(1), "b": _sample(2)})}
    return {"A daily series": _csv({"value": _sample(1)})}
