"""The simple models that are averaged with the chosen one. Each is a seasonal pattern and an ARIMA process.

Exponential smoothing needs no code of its own: simple smoothing is ARIMA(0,1,1), the Theta method is that with half
the slope of the series (Hyndman and Billah, 2003), and a damped trend is ARIMA(1,1,2).
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from service.domain.gate import Trend
from service.domain.modelling.estimation.polynomials import points_at
from service.domain.modelling.fitted import FittedModel
from service.domain.modelling.forecasting.members.baselines import average_patterns, recent_median
from service.domain.modelling.lazy import lazy
from service.domain.modelling.specification import Specification
from service.domain.modelling.terms import Ramp
from service.domain.numerics.kernels import Floats
from service.domain.numerics.normal_equations import slope
from service.domain.processes.structure import LONGEST_SEASONAL, Factors, Structure
from service.domain.series.series import Series

Course = Literal["straight", "level", "wandering"]

MANY_VALUES = 300  # from here the trials can tell models apart, so it pays to offer more kinds
MEDIANS = (1, 5, 21)  # cycles
FEWEST_CYCLES = 1.4  # a season is found in two cycles, and the trials of it start earlier
WEIGHTS = (0.1, 0.15, 0.22, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99)  # of the newest value in a smoothed level
SMOOTHING = np.array([Factors.of(ma=[weight - 1]).joined for weight in WEIGHTS])
SLOW = np.array([Factors.of(ma=[weight - 1]).joined for weight in (0.01, 0.03, 0.05)])
DAMPING = np.array(
    [
        Factors.of(ar=[damping], ma=[weight * (1 + damping * share) - 1 - damping, (1 - weight) * damping]).joined
        for damping in (0.8, 0.9, 0.98)
        for weight in (0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.99)
        for share in (0.01, 0.05, 0.15, 0.4, 0.9)
    ]
)


class Recipe(NamedTuple):
    name: str
    structure: Structure
    trend: Trend = "none"
    # The coefficients to choose from. Without them, the likelihood is maximised.
    grid: Floats | None = None
    half_slope: bool = False
    # With `cycles`, the pattern is the median over that many latest cycles of `period`, and not the average one.
    period: float = 0.0
    cycles: int = 0
    votes: float = 1.0


THETA = Recipe("Theta", Structure(d=1, q=1), grid=SMOOTHING, half_slope=True)
DAMPED = Recipe("damped trend", Structure(p=1, d=1, q=2), grid=DAMPING)
DRIFT = Recipe("smoothing with drift", Structure(d=1, q=1), "constant", SMOOTHING)
LINE = Recipe("line with ARMA(1,1)", Structure(p=1, q=1), "linear")
SMOOTHED = Recipe("smoothing", Structure(d=1, q=1), grid=np.vstack((SLOW, SMOOTHING)))
LEVEL = Recipe("mean with ARMA(1,1)", Structure(p=1, q=1), "constant")
# Values that are mostly zero, or small counts, show a level and little else. Smoothing them is the method of Teunter,
# Syntetos and Babai (2011) in one equation.
RARE_MEAN = Recipe("mean with AR(1)", Structure(p=1), "constant", np.array([[0.0], [0.2], [0.4], [0.6], [0.8]]))
FOR_RARE_VALUES = (Recipe("slow smoothing", Structure(d=1, q=1), grid=np.vstack((SLOW, SMOOTHING[:4]))), RARE_MEAN)


def _seasonal_arima(period: int) -> Recipe:
    structure = Structure(p=1, q=1, D=1, Q=1, period=period)
    return Recipe(f"{structure.name} with drift", structure, "constant")


def _seasonal_median(period: float, cycles: int) -> Recipe:
    name = f"median of {cycles} cycles" if cycles > 1 else "last cycle"
    # With an MA term the errors can follow a new level. The longest median is for when that level will not last.
    structure, errors = (Structure(p=1), "AR(1)") if cycles > MEDIANS[1] else (Structure(p=1, q=1), "ARMA(1,1)")
    return Recipe(f"{name} of {period:.6g} with {errors}", structure, period=period, cycles=cycles)


def recipes(periods: tuple[float, ...], expected: tuple[float, ...], count: int, course: Course) -> list[Recipe]:
    """For `count` values with these seasons and a schedule's `expected` ones.

    For a line there is none that flattens it, and for a long level none that must wander from it.
    """
    shortest = min(periods, default=0.0)
    if 1 < shortest <= LONGEST_SEASONAL and shortest.is_integer() and count >= 2 * shortest + 8:
        found = [THETA, DAMPED, LINE, DRIFT, _seasonal_arima(int(shortest))]
    else:
        found = [THETA, DAMPED, LINE, DRIFT._replace(votes=2.0)]
    if course == "straight":
        return [recipe for recipe in found if recipe.trend != "none"]
    if count < MANY_VALUES:
        return found
    if course == "level":
        found = [recipe for recipe in found if not recipe.structure.d]
    found += [SMOOTHED, LEVEL]
    for period in sorted({*periods, *(period for period in expected if 3 * period <= count)}):
        # The last cycle follows a pattern that changes, and a median of many outvotes its incidents.
        most = int(count / period - FEWEST_CYCLES + 1)
        found += [_seasonal_median(period, cycles) for cycles in sorted({min(k, most) for k in MEDIANS}) if cycles > 0]
    return found


@dataclass(frozen=True)
class History:
    """The values up to an origin, with NaN at gaps, on the scale of the models."""

    values: Floats
    periods: tuple[float, ...]
    horizon: int
    swells: bool  # whether seasons grow with the level
    bend: int = 0  # the position of the last trend break, if there is one

    @lazy
    def patterns(self) -> list[Floats]:
        periods = tuple(period for period in self.periods if FEWEST_CYCLES * period <= len(self.values))
        return average_patterns(self.values, periods, self.horizon, self.swells)

    def baseline(self, recipe: Recipe) -> Floats:
        """What is taken out before the recipe's process is fitted, past and future."""
        if recipe.cycles:
            return recent_median(self.values, recipe.period, recipe.cycles, self.horizon)
        # A seasonal process holds the shortest season itself.
        patterns = self.patterns[1:] if recipe.structure.is_seasonal else self.patterns
        return sum(patterns, np.zeros(len(self.values) + self.horizon))


class Projection(NamedTuple):
    mean: Floats
    std_dev: Floats
    model: FittedModel  # of the values less their baseline


def _best_of_grid(specification: Specification, structure: Structure, grid: Floats) -> Floats:
    points = points_at(grid, structure.shape)
    losses, _ = specification.design.evaluate(points, structure)
    return np.asarray(points[np.nan_to_num(losses, nan=np.inf).argmin()])


def project(recipe: Recipe, history: History, point: Floats | None = None) -> Projection:
    """Fit a recipe, or apply it with the ARMA parameters at `point`, and forecast. It may be `Unanswerable`."""
    count, structure, baseline = len(history.values), recipe.structure, history.baseline(recipe)
    rest = history.values - baseline[:count]
    first = int(np.isnan(rest).argmin())
    rest = rest[first:]
    bend = max(history.bend - first, 0)
    ramps = [Ramp(bend)] if bend and recipe.trend != "none" and (structure.lags or recipe.trend == "linear") else []
    specification = Specification(Series(rest), structure, recipe.trend, ramps)
    if point is None and recipe.grid is not None:
        point = _best_of_grid(specification, structure, recipe.grid)
    if point is None:
        start = structure.resized(np.array([0.7]), Structure(p=1))
        structure.split(start).seasonal_ma[:] = 0.6
        model = FittedModel.of(specification, structure, start)
    else:
        model = FittedModel.at(specification, structure, point)
    ahead = model.forecast(history.horizon, uncertain_terms=True)
    mean, std_dev = baseline[count:] + ahead.mean, ahead.std_dev
    if recipe.half_slope:
        lag = 1 / (1 + model.estimate.factors.ma[0]) - 1  # how far a smoothed level trails a line
        rise = slope(rest[bend:], np.arange(float(len(rest) - bend)))
        mean += rise / 2 * (np.arange(1, history.horizon + 1) + min(lag, len(rest) / 2))
    if recipe.cycles:
        # A cycle that is itself a forecast passes its error on.
        std_dev = std_dev * np.sqrt(1 + np.arange(history.horizon) // recipe.period / recipe.cycles**2)
    return Projection(mean, std_dev, model)
