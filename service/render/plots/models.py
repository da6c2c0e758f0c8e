"""The sheets of a model: its sample paths, and its theory."""

import contextlib

import numpy as np

from service.domain.analyses.acf import acf
from service.domain.numerics.kernels import Floats
from service.domain.processes.model import Model
from service.domain.processes.simulation import Simulation, simulate
from service.domain.processes.theory import Root, Theory, moments, theory
from service.domain.series.series import Series
from service.errors import Unanswerable
from service.render.plots import panels
from service.render.plots.marks import MOST_COLUMNS, Band, Dots, Line, Mark, Stems
from service.render.plots.panels import LAG, column, level, steps
from service.render.plots.sheet import Axis, Panel, Sheet

TIME = Axis("t", whole=True)
CORRELATIONS = (-1, 1)  # a fixed axis, so that models can be compared by eye
MOST_PATHS, MOST_POINTS = 30, 9600  # drawn as lines; a band spans the rest
MOMENT_WORK = 10**7  # steps times the number of times at which the spread is computed


def _parameters(model: Model, own_innovations: bool = False) -> str:
    given = model.model_dump(exclude_defaults=True)
    noise = given.pop("noise", {})
    kind = noise.pop("type", "gaussian").replace("_", " ")
    parts = ["your innovations" if own_innovations else f"{kind} noise"]
    for name, value in (noise | given).items():
        numbers = value if isinstance(value, list) else [value]
        parts.append(f"{name} = {', '.join(f'{number:.4g}' for number in numbers[:8])}{', …' * (len(numbers) > 8)}")
    return " · ".join(parts)


def _spread(result: Simulation) -> Floats:
    """The standard deviation at each time: exact at up to 300 times, closest together at the start."""
    model, initial, n = result.model, result._initial, result.n
    count = min(max(MOMENT_WORK // n, 8), 300)
    times = steps(n) if n <= count else np.unique(np.round(1 + (n - 1) * np.linspace(0, 1, count) ** 2.5))
    # In units of the noise, because a variance overflows long before its root does.
    unit = max(model.innovation_std_dev, initial.sd if initial else 0)
    model = model.model_copy(update={"sigma": model.innovation_std_dev / unit or 1e-300})
    initial = initial and initial.model_copy(update={"sd": initial.sd / unit})
    variances = moments(model, initial, times.astype(int).tolist())[1].diagonal()
    return unit * np.sqrt(np.interp(steps(n), times, variances))


def _expected(result: Simulation) -> list[Mark]:
    """The mean, which is the path without noise, and the band around it."""
    if result._own_innovations:
        return []
    t, initial = steps(result.n), result._initial and result._initial.model_copy(update={"sd": 0.0})
    try:
        mean = simulate(result.model, result.n, 1, 0, initial, np.zeros(result.n)).paths[0]
    except Unanswerable:
        return []
    reach, label = 2 * _spread(result), "mean without shocks" if result._shocks else "theoretical mean"
    return [
        Band(t, mean - reach, mean + reach, colour="accent", opacity=0.13, label="± 2 standard deviations"),
        Line(t, mean, colour="accent", width=1.8, label=label),
    ]


def _paths_panel(result: Simulation) -> Panel:
    t, paths, expected = steps(result.n), result.paths, _expected(result)
    shown = min(len(paths), MOST_PATHS, MOST_POINTS // min(result.n, 2 * MOST_COLUMNS))
    marks = expected[:1]
    if shown < len(paths):
        marks.append(Band(t, paths.min(axis=0), paths.max(axis=0), opacity=0.12, label="range of all paths"))
    marks += [Line(t, path, width=1, opacity=0.35) for path in paths[1:shown]]
    marks += [Line(t, paths[0], dotted=shown == 1), *expected[1:]]
    title = "Path" if len(paths) == 1 else "Paths" if shown == len(paths) else f"First {shown} paths"
    return Panel(title, TIME, marks)


def _innovations_panel(result: Simulation) -> Panel:
    t, innovations = steps(result.n), result._innovations[0]
    marks: list[Mark] = [level(0), Stems(t, innovations)]
    if result._shocks:
        places = np.unique([shock.t - 1 for shock in result._shocks])
        marks.append(Dots(t[places], innovations[places], colour="accent", diameter=9, label="shock"))
    return Panel("Innovations" + " of path 1" * (len(result.paths) > 1), TIME, marks)


def _acf_panel(result: Simulation) -> Panel:
    sample = acf(Series(np.ascontiguousarray(result.paths[0])))
    lags, implied = steps(sample.lags), column(theory(result.model, sample.lags).rows, "acf")
    marks = [
        panels.lag_band(column(sample.rows, "band"), ""),
        level(0),
        Stems(lags, column(sample.rows, "acf"), label="sample"),
    ]
    title = "ACF" + " of path 1" * (len(result.paths) > 1)
    if np.isnan(implied).all():
        return Panel(f"{title} (none in theory)", LAG, marks, CORRELATIONS)
    return Panel(
        title, LAG, [*marks, Line(lags, implied, colour="accent", width=1.8, label="theoretical")], CORRELATIONS
    )


def simulation_sheet(result: Simulation) -> Sheet:
    details = [_innovations_panel(result)]
    with contextlib.suppress(Unanswerable):  # a constant path, or a single value, has no ACF
        details.insert(0, _acf_panel(result))
    count = len(result.paths)
    source = _parameters(result.model, result._own_innovations)
    facts = f"{count:,} path{'s' * (count > 1)} of n = {result.n:,} · {source} · seed {result.seed}"
    return Sheet(f"Simulated {result.name}", facts, "", [[_paths_panel(result)], details])


def _inverse(roots: list[Root]) -> tuple[Floats, Floats]:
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
    if result.model.d:
        marks.append(Dots(np.ones(1), np.zeros(1), colour="third", diameter=8, label="unit root"))
    return Panel("Inverse roots", Axis("Real part"), marks, reach=(-reach, reach), square=True)


def theory_sheet(result: Theory) -> Sheet:
    lags = steps(result.lags)
    response = Stems(np.append(0, lags), np.append(1, column(result.rows, "impulse_response")))
    rows = [[Panel("Impulse response", LAG, [level(0), response]), _roots_panel(result)]]
    if np.isfinite(result.rows[0].acf):
        stems = {name: Stems(lags, column(result.rows, name)) for name in ("acf", "pacf")}
        rows.insert(0, [Panel(name.upper(), LAG, [level(0), mark], CORRELATIONS) for name, mark in stems.items()])
    verdict = (
        f"{'Stationary' if result.stationary else 'Not stationary'}; {'not ' * (not result.invertible)}invertible."
    )
    if np.isfinite(result.half_life):
        verdict += f" A shock's slowest part halves in {result.half_life:.3g} steps."
    return Sheet(f"{panels.capitalized(result.name)} in theory", _parameters(result.model), verdict, rows)
