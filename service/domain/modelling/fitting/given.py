"""The model that a request spells out."""

from service.advice import Advice
from service.domain.gate import Trend
from service.domain.modelling.choice.cycles import cycles
from service.domain.modelling.fitted import FittedModel
from service.domain.modelling.seasons.find import find_seasons
from service.domain.modelling.specification import Specification
from service.domain.modelling.terms import regressor_terms, trend_terms
from service.domain.processes.structure import Order, Structure
from service.domain.series.series import Series
from service.errors import Unanswerable

# Of a seasonal filter: its state, and the series' length times its square, which is about a second a trial.
LARGEST_STATE, MOST_WORK = 200, 2e9
NO_ORDER = (0, 0, 0)


def _cycle_instead(period: float) -> Advice:
    return Advice("Leave the seasonal order out, and fit a cycle", {"seasonal_order": NO_ORDER, "period": period})


def _period(series: Series) -> int:
    """The first whole one of those given, or else of those that the schedule or the data has."""
    periods = series.periods
    if series.given_periods is None and not (periods and periods[0] == int(periods[0])):
        periods = tuple(season.period for season in find_seasons(series)) or periods
    if whole := [int(period) for period in periods if period == int(period) and period > 1]:
        return whole[0]
    if periods:
        raise Unanswerable(
            "no_period",
            f"A seasonal order needs a period of a whole number of steps, and the season here is {periods[0]:.5g}.",
            "/period",
            advice=_cycle_instead(periods[0]),
        )
    raise Unanswerable("no_period", "A seasonal order needs a period, and none was given or found.", "/period")


def seasonal_structure(series: Series, order: Order, seasonal_order: Order) -> Structure:
    """Refuses at once what the filter could not finish."""
    if not any(seasonal_order):
        return Structure(*order)
    structure = Structure(*order, *seasonal_order, _period(series))
    size = structure.state_size(structure.start_up if series.gaps else 0)
    if size > LARGEST_STATE or len(series.values) * size**2 > MOST_WORK:
        raise Unanswerable(
            "season_too_long",
            f"{structure.name} is too large to fit to this series: the time grows with the square of its {size} lags.",
            "/seasonal_order",
            advice=_cycle_instead(structure.period),
        )
    return structure


def given_model(series: Series, structure: Structure, trend: Trend | None) -> FittedModel:
    """With the regressors, and a cycle for each period that was given and is not the seasonal part's."""
    if trend is None:
        trend = "none" if structure.D or structure.d > 1 else "constant"
    elif len(structure.lags) > 1 and trend == "linear":
        trend = "none"
    size = structure.size + len(trend_terms(structure, trend)) + len(series.regressors)
    series.standardized(structure.start_up + size + 2, f"This {structure.name} model")
    seasonal_period = structure.period if structure.is_seasonal else None
    periods = [period for period in series.given_periods or () if period != seasonal_period]
    if periods and max(periods) > len(series.values):
        detail = (
            f"A cycle of {max(periods):.6g} steps needs at least that many, and the series has {len(series.values)}."
        )
        raise Unanswerable("too_short", detail, "/period")
    others = (*regressor_terms(series), *cycles(series, periods, seasonal_period))
    specification = Specification(series, structure, trend, others)
    specification.require_regressors()
    return FittedModel.of(specification, structure)
