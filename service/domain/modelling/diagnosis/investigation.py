"""Running the analyses in order: the season, one-off events, a model and its rivals, and the checks on it."""

import math
from dataclasses import replace

import numpy as np

from service.domain.analyses.portmanteau import Portmanteau, ljung_box
from service.domain.analyses.significance import HypothesisTest, PValue, chi_squared_p, outcome
from service.domain.analyses.volatility import Volatility, volatility
from service.domain.modelling.diagnosis.adjustment import adjusted, unrepeated
from service.domain.modelling.diagnosis.changes import explodes, find_bend, find_variance_shift, grows_exponentially
from service.domain.modelling.diagnosis.events import (
    Event,
    closed,
    find_incidents,
    find_jumps,
    find_shifts,
    shift_penalty,
    without,
)
from service.domain.modelling.diagnosis.findings import ENOUGH, SHORTEST, STRICTER, Findings
from service.domain.modelling.diagnosis.season import EXACT, Season, find_season, seasonal_lags
from service.domain.modelling.estimation import garch
from service.domain.modelling.estimation.estimate import ArmaEstimate
from service.domain.modelling.estimation.search import SEARCH_VALUES
from service.domain.modelling.selection import Choice, Selector, UnitRoots, attempt
from service.domain.modelling.specification import Trend
from service.domain.numerics.kernels import Floats
from service.domain.series.series import Series, Standardized
from service.domain.series.transforms import detrend
from service.errors import Unanswerable

NEGLIGIBLE_ACF = 0.05
LONGEST_TESTED = 200_000  # the unit-root and volatility tests take at most the latest so many steps
FAINT_SEASON = 1e-12  # a p-value
BEATS_GARCH = 8.0  # twice the log likelihood; one spell of a true GARCH process can look like a lasting change


def latest(series: Series) -> Series:
    return series if len(series.values) <= LONGEST_TESTED else series.take(slice(-LONGEST_TESTED, None))


def _clustering(sizes: Volatility, alpha: float) -> HypothesisTest:
    """A one-sided test on the ACF of absolute values: at lag 1, as ARCH leaves it, or fading, as GARCH does."""
    ratios = np.nan_to_num([1.959964 * row.acf_abs / row.band for row in sizes.rows])
    weights = 0.9 ** np.arange(len(ratios))
    statistic = float(max(ratios[0], weights @ ratios / math.sqrt(weights @ weights)))
    # Twice the upper tail, for the two tries, is the chi-squared tail of the square.
    p = chi_squared_p(statistic**2, 1)._replace(kind="at_most") if statistic > 0 else PValue(1.0, 0.0, "at_most")
    null = "The size of one residual says nothing of the size of later ones."
    return HypothesisTest(*outcome(statistic, p, alpha, null, "volatility clustering"))


def _check_shocks(found: Findings, estimate: ArmaEstimate) -> None:
    """Look for jumps, and tell one change of variance from clustering that comes and goes."""
    d, varying = estimate.problem.d, None
    found.jumps = found.placed(find_jumps(estimate.residuals), d) if d else []
    if not found.jumps and (shift := find_variance_shift(estimate.residuals)):
        evened = estimate.residuals / np.where(np.arange(len(estimate.residuals)) < shift.position, *shift[1:3])
        sizes = attempt(volatility, latest(Series(evened)), min(20, estimate.problem.n // 5))
        if isinstance(sizes, Volatility) and not found.rejects(_clustering(sizes, found.alpha)):
            # Beyond a search's length the test above has the power to tell the two apart alone.
            varying = garch.estimate_garch(estimate) if found.clustered and found.series.n <= SEARCH_VALUES else None
            if shift.gain > 2 * ((varying or estimate).log_likelihood - estimate.log_likelihood) + BEATS_GARCH:
                before, after = shift.before * found.standard.scale, shift.after * found.standard.scale
                position = shift.position + found.trimmed + d
                found.variance_shift = shift._replace(position=position, before=before, after=after)
    if found.background == "weak_white_noise" and found.series.n >= garch.SHORTEST:
        found.estimate = varying or garch.estimate_garch(estimate)


def _check(found: Findings, choice: Choice) -> None:
    """Fit the chosen model to the whole series and test what it leaves."""
    specification, terms = choice.specification, choice.p + choice.q
    estimate = ArmaEstimate.at(specification.problem, specification.search.carried(choice.p, choice.q), choice.p)
    found.choice, found.estimate = choice, estimate
    residuals = Series(estimate.residuals)
    lags = min(20, residuals.n // 5)
    # A seasonal difference leaves its mark at its own lag.
    lags = max([lags, *(lag for lag in seasonal_lags(found.series) if lag < min(residuals.n // 3, 2000))])
    test = found.residual_test = attempt(ljung_box, residuals, max(lags, terms + 3), terms, "ljung_box", found.alpha)
    found.volatility = sizes = attempt(volatility, latest(residuals), max(min(20, residuals.n // 5), 1))
    found.clustering = sizes if isinstance(sizes, Unanswerable) else _clustering(sizes, found.alpha)

    if (
        estimate.sigma * found.standard.scale < 10 * found.series.resolution
        or estimate.sigma < 1e-4 * estimate.problem.scale
    ):
        found.doubt = "deterministic"
    elif isinstance(test, Unanswerable):
        found.doubt = "sparse"
    elif (
        max(test.p_value, test.robust.p_value) < found.alpha / STRICTER
        and abs(test.effect.largest_acf) > NEGLIGIBLE_ACF
    ):
        found.doubt = "residuals"
    elif found.series.n < ENOUGH and choice.margin < 2:
        found.doubt = "differencing"
    else:
        _check_shocks(found, estimate)


def _values(standard: Standardized) -> Floats:
    return standard.z if standard.observed is None else np.where(standard.observed, standard.z, np.nan)


def _is_sticky(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(np.count_nonzero(steps == 0) >= max(0.75 * np.count_nonzero(steps == steps), 1))


def _try_runners_up(found: Findings, choice: Choice) -> None:
    """BIC is frugal, so an order a little behind may be the one that leaves clean residuals."""
    for other in choice.runners_up(10):
        trial = replace(found, doubt=None)
        _check(trial, other)
        if not trial.doubt and isinstance(trial.residual_test, Portmanteau) and not trial.residual_test.robust.reject:
            vars(found).update(vars(trial))
            return


def _leaves_nothing(found: Findings, rest: Floats) -> bool:
    rounding = found.series.resolution / found.standard.scale + (EXACT if found.season else 1e-10)
    return detrend(Series(rest, rounding=rounding)).is_constant


def _choose(found: Findings, values: Floats) -> Choice | None:
    """The best ARIMA model, or None where level shifts or a bending trend beat it, which are then recorded."""
    series, level = found.series, find_shifts(values, sloped=False)

    def selector(z: Floats) -> Selector:  # on the scale of the whole series, so that likelihoods can be compared
        return Selector(series, found.standard._replace(z=np.where(np.isnan(z), 0.0, z)), robust=True)

    if level and _leaves_nothing(found, level.rest):
        found.doubt, found.shifts = "shift", found.placed(level.events)
        return None
    if found.season and not (level or find_shifts(values, sloped=True)):
        return None
    choice = selector(values).choose(None, found.unit_roots)
    wanders = bool(choice.specification.d) or choice.specification.trend == "linear"
    sloped = find_shifts(values, sloped=True) if wanders else None
    if sloped and _leaves_nothing(found, sloped.rest):
        found.doubt, found.shifts = "shift", found.placed(sloped.events)
        return None
    bend = find_bend(values) if choice.specification.d or (wanders and choice.p) else None
    best, winner = 0.0, None
    for change in filter(None, (level, sloped, bend)):
        trend: Trend = "constant" if change is level else "linear"
        rival = selector(change.rest).order(0, trend)
        lead = rival.lead_over(choice) - max(len(change.events), 1) * shift_penalty(series.n)
        if lead > best:
            best, winner, found.choice = lead, change, rival
    if not winner:
        return choice
    if winner is bend:
        found.doubt, found.kinks = "bend", found.placed(winner.events)
    else:
        found.doubt, found.shifts = "shift", found.placed(winner.events)
        found.season = found.season or find_season(series, winner.rest)  # a large step can drown a season
    return None


def _model(found: Findings, values: Floats) -> None:
    if not (choice := _choose(found, values)):
        return
    if choice.specification.d and _is_sticky(values):
        found.doubt = "sticky"
    else:
        _check(found, choice)
        if found.doubt == "residuals" and choice.p + choice.q and found.series.n <= SEARCH_VALUES:
            _try_runners_up(found, choice)


def _season(series: Series, values: Floats) -> Season | None:
    """A bending trend can fake a faint season, so one counts only if it is also there without the bend."""
    season = find_season(series, values)
    bend = find_bend(values) if season and season.p.value > FAINT_SEASON else None
    return None if bend and not find_season(series, bend.rest) else season


def _beside_season(found: Findings, values: Floats, rest: Floats) -> None:
    """Look for changes of level in what the season leaves."""
    if _leaves_nothing(found, rest):
        return
    trial = replace(found)
    attempt(_choose, trial, rest)
    shifts = [Event(at - found.trimmed, size / found.standard.scale) for at, size, _ in trial.shifts]
    x, places = closed(rest)  # closing the gaps keeps a step that fell inside one
    jumps = [Event(int(places[at + 1]), size) for at, size, _ in find_jumps(np.diff(x))]
    found.shifts = found.placed(unrepeated(shifts or jumps, values, found.season))


def investigate(series: Series, alpha: float) -> Findings:
    standard = series.standardized(3, "A diagnosis")
    found = Findings(series, series, standard, alpha, UnitRoots.of(latest(series), True, alpha))
    if series.n < SHORTEST:
        found.doubt = "short"
        return found
    if detrend(series).is_constant:
        found.doubt = "line"
        return found
    values = _values(standard)
    found.season = _season(series, values)
    rest = adjusted(values, found.season)
    exact = found.season and _leaves_nothing(found, rest)
    if not exact and (incidents := unrepeated(find_incidents(rest), values, found.season)):
        masked = without(series.values, incidents)
        found.incidents, found.trimmed = found.placed(incidents), int(np.isfinite(masked).argmax())
        series = found.series = replace(series, values=masked).trimmed()
        if series.is_constant or detrend(series).is_constant:
            found.doubt, found.season = "flat", None
            return found
        found.standard, found.unit_roots = series.centered(), UnitRoots.of(latest(series), True, alpha)
        values = _values(found.standard)
        found.season = _season(series, values)
        rest = adjusted(values, found.season)
    if found.season:
        _beside_season(found, values, rest)
    elif grows_exponentially(series):
        found.doubt = "explosive"
    else:
        if isinstance(attempt(_model, found, values), Unanswerable):
            found.doubt = "deterministic"
        if found.doubt not in ("shift", "bend", "sticky") and explodes(values):
            found.doubt, found.estimate, found.jumps, found.variance_shift = "explosive", None, [], None
    return found
