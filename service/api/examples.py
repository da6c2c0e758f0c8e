"""Requests that the OpenAPI document offers to try. A test runs every one."""

from typing import Any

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
}


def _sample(seed: int) -> list[float]:
    values: list[float] = simulate(Model(ar=[0.6]), 60, seed=seed).paths[0].round(2).tolist()
    return values


def examples(path: str) -> dict[str, dict[str, Any]]:
    """JSON bodies for a route, by title."""
    if path == "/v1/simulate":
        shock = {"model": {"ma": [0.9, 0.6, 0.3]}, "innovations": [0] * 12, "shocks": [{"t": 8, "size": 10}]}
        start = {"model": {"ar": [0.6]}, "n": 20, "paths": 3, "initial": {"at": "first", "values": [5]}}
        plain = {title: {"model": model, "n": 100, "seed": 1} for title, model in PROCESSES.items()}
        return plain | {"One shock through an MA(3)": shock, "Several paths from a given start": start}
    if path == "/v1/theory":
        return {title: {"model": model, "lags": 10, "times": [1, 2, 10]} for title, model in PROCESSES.items()}
    more = {"regressors": {"x": _sample(3)}} if path.endswith(("regression", "durbin-watson")) else {}
    if "/batch/" in path:
        return {"Two series": {"series": {"a": _sample(1), "b": _sample(2)}, **more}}
    return {"An AR(1) series": {"series": _sample(1), **more}}
