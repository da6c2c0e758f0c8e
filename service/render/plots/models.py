"""The sheets of a model: its sample paths, and its theory."""

import contextlib

import numpy as np

from service.domain.numerics.kernels import Floats
from service.domain.processes.model import Model
from service.domain.processes.simulation import Simulation
from service.domain.processes.theory import Root, Theory
from service.errors import Unanswerable
from service.render.plots import panels
from service.render.plots.marks import MOST_COLUMNS, Band, Dots, Line, Mark, Stems
from service.render.plots.panels import LAG, column, level, steps
from service.render.plots.sheet import Axis, Panel, Sheet

TIME = Axis("t", whole=True)
CORRELATIONS = (-1, 1)  # a fixed axis, so that models can be compared by eye
MOST_PATHS, MOST_POINTS = 30, 9600  # drawn as lines; a band spans the rest
MOST_NUMBERS = 8  # of one parameter, in a caption


def _rounded(number: float) -> str:
    """A coefficient near 1 is given in full, since 1 itself means another kind of process."""
    text = f"{number:.6g}"
    return f"{number:.16g}" if abs(float(text)) == 1 else text


def _listed(name: str, value: float | tuple[float, ...]) -> str:
    numbers = value if isinstance(value, tuple) else (value,)
    shown = [_rounded(number) for number in numbers[:MOST_NUMBERS]]
    if len(numbers) > MOST_NUMBERS:
        shown.append("…")
    return f"{name} = {', '.join(shown)}"


def _parameters(model: Model, own_innovations: bool = False) -> str:
    """The noise and the coefficients. The model's name tells of its fixed terms."""
    source = "your innovations" if own_innovations else f"{model.noise.type.replace('_', ' ')} noise"
    values = model.noise.model_dump(exclude={"type"}, exclude_none=True)
    values |= model.model_dump(include={"ar", "d", "ma", "mean", "intercept", "slope", "drift", "sigma"})
    values |= {"seasonal ar": model.season.ar, "seasonal ma": model.season.ma}
    return " · ".join([source, *(_listed(name, value) for name, value in values.items() if value)])


def _expected(result: Simulation) -> list[Mark]:
    """The path without noise, and the band around it."""
    if result._own_innovations:
        return []
    t, band = steps(result.n), result.band_table()
    centre = "median" if result.model.log else "mean"
    label = f"{centre} without shocks" if result._shocks else f"theoretical {centre}"
    spread = "± 2 standard deviations of the log" if result.model.log else "± 2 standard deviations"
    return [
        Band(t, band["lower"], band["upper"], colour="accent", opacity=0.13, label=spread),
        Line(t, band["expected"], colour="accent", width=1.8, label=label),
    ]


def _paths_panel(result: Simulation) -> Panel:
    t, paths, expected = steps(result.n), result.paths, _expected(result)
    shown = min(len(paths), MOST_PATHS, MOST_POINTS // min(result.n, 2 * MOST_COLUMNS))
    marks = expected[:1]
    if shown < len(paths):
        marks.append(Band(t, paths.min(axis=0), paths.max(axis=0), opacity=0.12, label="range of all paths"))
    marks += [Line(t, path, width=1, opacity=0.35) for path in paths[1:shown]]
    marks += [*expected[1:], Line(t, paths[0], dotted=shown == 1)]
    if shown < len(paths):
        return Panel(f"First {shown} paths", TIME, marks)
    return Panel("Path" if shown == 1 else "Paths", TIME, marks)


def _innovations_panel(result: Simulation) -> Panel:
    t, innovations = steps(result.n), result._innovations[0]
    marks: list[Mark] = [level(0), Stems(t, innovations)]
    if result._shocks:
        places = np.unique([shock.t - 1 for shock in result._shocks])
        marks.append(Dots(t[places], innovations[places], colour="accent", diameter=9, label="shock"))
    return Panel("Innovations" if len(result.paths) == 1 else "Innovations of path 1", TIME, marks)


def _acf_panel(result: Simulation) -> Panel:
    model, columns = result.model, result.acf_table()
    lags = steps(len(columns["lag"]))
    marks = [panels.lag_band(columns["band"], ""), level(0), Stems(lags, columns["acf"], label="sample")]
    title = "ACF of logs" if model.log else "ACF"
    if model.has_terms:
        title += " about the mean"
    elif model.slope:
        title += " about the trend"
    if len(result.paths) > 1:
        title += ", path 1"
    if np.isnan(columns["theoretical"]).all():
        return Panel(f"{title} (none in theory)", LAG, marks, CORRELATIONS)
    marks.append(Line(lags, columns["theoretical"], colour="accent", width=1.8, label="theoretical"))
    return Panel(title, LAG, marks, CORRELATIONS)


def simulation_sheet(result: Simulation) -> Sheet:
    details = [_innovations_panel(result)]
    with contextlib.suppress(Unanswerable):  # a constant path, or a single value, has no ACF
        details.insert(0, _acf_panel(result))
    count = len(result.paths)
    source = _parameters(result.model, result._own_innovations)
    paths = "1 path" if count == 1 else f"{count:,} paths"
    facts = f"{paths} of n = {result.n:,} · {source} · seed {result.seed}"
    return Sheet(f"Simulated {result.name}", facts, "", [[_paths_panel(result)], details])


def _inverse(roots: tuple[Root, ...]) -> tuple[Floats, Floats]:
    inverses = 1 / (column(roots, "real") + 1j * column(roots, "imag"))
    return inverses.real, inverses.imag


def _roots_panel(result: Theory) -> Panel:
    """Inverse roots, which lie inside the circle when all is well and so keep the picture at one scale."""
    angles = np.linspace(0, 2 * np.pi, 97)
    reach = float(np.max(1 / column(result.ar_roots + result.ma_roots, "modulus"), initial=1))
    marks: list[Mark] = [
        level(0),
        Line(np.cos(angles), np.sin(angles), colour="muted", width=1.2),
    ]
    if result.ma_roots:
        marks.append(Dots(*_inverse(result.ma_roots), colour="accent", diameter=11, hollow=True, label="MA"))
    if result.ar_roots:
        marks.append(Dots(*_inverse(result.ar_roots), diameter=8, label="AR"))
    if result.model.integrated:
        lag = max(result.model.differences)
        turns = 2 * np.pi * np.arange(lag) / lag
        marks.append(Dots(np.cos(turns), np.sin(turns), colour="third", diameter=8, label="unit root"))
    return Panel("Inverse roots", Axis("Real part"), marks, reach=(-reach, reach), square=True)


def theory_sheet(result: Theory) -> Sheet:
    lags = steps(result.lags)
    response = Stems(np.append(0, lags), np.append(1, column(result.rows, "impulse_response")))
    rows = [[Panel("Impulse response", LAG, [level(0), response]), _roots_panel(result)]]
    if np.isfinite(result.rows[0].acf):
        stems = {name: Stems(lags, column(result.rows, name)) for name in ("acf", "pacf")}
        rows.insert(0, [Panel(name.upper(), LAG, [level(0), mark], CORRELATIONS) for name, mark in stems.items()])
    stationary = "Stationary" if result.stationary else "Not stationary"
    verdict = f"{stationary}; invertible." if result.invertible else f"{stationary}; not invertible."
    if np.isfinite(result.half_life):
        verdict += f" A shock's slowest part halves in {result.half_life:.3g} steps."
    return Sheet(f"{panels.capitalized(result.name)} in theory", _parameters(result.model), verdict, rows)
