"""The check stage: whether a fitted model leaves only noise, and whether its kind suits the series at all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from service.domain.analyses.acf import correlogram
from service.domain.analyses.lags import portmanteau_lags
from service.domain.analyses.portmanteau import Effect, Portmanteau, ljung_box
from service.domain.analyses.significance import HypothesisTest, PValue, chi_squared_p, outcome
from service.domain.analyses.volatility import NULL as INDEPENDENT
from service.domain.analyses.volatility import Sizes, arch_lm
from service.domain.modelling.attempt import attempt
from service.domain.modelling.choice.unit_roots import tested_part
from service.domain.modelling.decomposition.event import Event
from service.domain.modelling.fitted import FittedModel
from service.domain.numerics.kernels import Floats
from service.domain.numerics.normal_equations import slope
from service.domain.processes.structure import Structure
from service.domain.series.series import Series
from service.errors import Unanswerable

Doubt = Literal["deterministic", "explosive", "sticky", "sparse", "residuals"]

STRICTER = 5  # a check overturns the simpler answer only at alpha over this, because several are made
OVERTURNING_LEVEL = 0.05 / STRICTER
# The rest are judgements, whose effect benchmarks/identification.py and benchmarks/models.py measure.
CHECKED_LAGS = 20
NEGLIGIBLE_ACF = 0.05
FADING = 0.9  # how the ACF of sizes is expected to fall under GARCH
FORMULA = 1e-4  # sigma, as a share of what the differences and terms leave
ROUNDING = 1e-11  # sigma, as a share of the series' standard deviation: what a computed sine is off by
STICKY = 0.75  # the share of steps without any change
FEWEST_STEPS, THINNED = 10, 2000  # the values needed to judge growth by, and those that are enough
LEAST_GROWTH = 20  # times, over the series; a parabola's steps imply about 7
CLEAR_GROWTH = 3.0  # a t-ratio
SHORT_MEMORY = 0.7  # the lag-1 autocorrelation of what growth leaves of the steps


@dataclass(frozen=True)
class Check:
    """The tests of a model's residuals, and the first reason to doubt the model, if there is one."""

    residual_test: Portmanteau | Unanswerable
    arch_lm: HypothesisTest | Unanswerable
    clustering: HypothesisTest | Unanswerable
    doubt: Doubt | None


def residual_series(fitted: FittedModel, residuals: Floats) -> Series:
    """A model's residuals, with the seasons that a test of them should reach."""
    series = fitted.series
    periods = fitted.periods[:1] or (series.periods[:1] if series.given_periods is None else series.given_periods)
    return Series(residuals, rounding=series.resolution / fitted.specification.scale, given_periods=periods)


def residual_lags(residuals: Series, structure: Structure) -> int:
    """Up to 20, or as many as reach the season."""
    if structure.is_seasonal and not residuals.given_periods:
        residuals = replace(residuals, given_periods=(structure.period,))
    return max(min(CHECKED_LAGS, residuals.n // 5), portmanteau_lags(residuals, structure.size))


def misfits(p: PValue, robust_p: PValue, effect: Effect, level: float) -> bool:
    """Whether autocorrelation is left that matters, and that changing variance does not explain."""
    return max(p.value, robust_p.value) < level and abs(effect.largest_acf) > NEGLIGIBLE_ACF


def _sizes(fitted: FittedModel, events: Sequence[Event]) -> Sizes:
    """Those of the residuals, once each lasting change of their variance is evened out."""
    residuals, start_up = fitted.estimate.residuals.copy(), fitted.structure.start_up
    if shifts := sorted(max(event.start - start_up, 0) for event in events if event.kind == "variance_shift"):
        for spell in np.split(residuals, shifts):
            spell /= math.sqrt(np.nansum(spell * spell) / max(np.isfinite(spell).sum(), 1)) or 1.0
    return Sizes.of(tested_part(Series(residuals)))


def _size_lags(sizes: Sizes) -> int:
    return max(min(CHECKED_LAGS, sizes.absolute.n // 5), 1)


def _arch_lm(sizes: Sizes, alpha: float) -> HypothesisTest:
    lags = _size_lags(sizes)
    statistic, finding = arch_lm(sizes.squares.centered(), lags), f"ARCH effects up to lag {lags}"
    return HypothesisTest(*outcome(statistic, chi_squared_p(statistic, lags), alpha, INDEPENDENT, finding))


def _clustering(sizes: Sizes, alpha: float) -> HypothesisTest:
    """A one-sided test on the ACF of absolute values: at lag 1, as ARCH leaves it, or fading, as GARCH does."""
    sample = correlogram(sizes.absolute.centered(), _size_lags(sizes))
    ratios = np.where(sample.pairs > 0, sample.acf * np.sqrt(sample.divisor), 0.0)
    weights = FADING ** np.arange(len(ratios))
    statistic = float(max(ratios[0], weights @ ratios / math.sqrt(weights @ weights)))
    # Twice the upper tail, for the two tries, is the chi-squared tail of the square.
    p = chi_squared_p(statistic**2, 1)._replace(kind="at_most") if statistic > 0 else PValue(1.0, 0.0, "at_most")
    null = "The size of one residual says nothing of the size of later ones."
    return HypothesisTest(*outcome(statistic, p, alpha, null, "volatility clustering"))


def clustering(fitted: FittedModel, events: Sequence[Event]) -> HypothesisTest:
    return _clustering(_sizes(fitted, events), OVERTURNING_LEVEL)


def _explodes(values: Floats) -> bool:
    """Whether each step is a share of the level, plus noise with little memory: an autoregressive root above 1."""
    values = values[:: len(values) // THINNED + 1]
    steps = values[1:] - values[:-1]
    known = steps == steps
    if np.count_nonzero(known) < FEWEST_STEPS or slope(steps, values[:-1].copy()) * len(values) <= math.log(
        LEAST_GROWTH
    ):
        return False
    level, steps = (part[known] - part[known].mean() for part in (values[:-1], steps))
    shared = level @ steps
    rest = steps - shared / (level @ level) * level
    # White's standard error, because the steps of a price also grow with its level, but in both directions.
    is_clear = shared > CLEAR_GROWTH * np.linalg.norm(level * rest)
    return bool(is_clear and rest[1:] @ rest[:-1] <= SHORT_MEMORY * (rest @ rest))


def _is_sticky(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(np.count_nonzero(steps == 0) >= max(STICKY * np.count_nonzero(~np.isnan(steps)), 1))


def _doubt(fitted: FittedModel, test: Portmanteau | Unanswerable, alpha: float) -> Doubt | None:
    series, found = fitted.series, fitted.estimate
    if _explodes(series.values / series.largest):
        return "explosive"
    if found.sigma < max(FORMULA * found.design.scale, ROUNDING):
        return "deterministic"
    if fitted.structure.d and _is_sticky(series.values):
        return "sticky"
    if isinstance(test, Unanswerable):
        return "sparse"
    return "residuals" if misfits(test.p, test.robust.p, test.effect, alpha / STRICTER) else None


def check(fitted: FittedModel, events: Sequence[Event], alpha: float) -> Check:
    """The tests are on the residuals before any GARCH variance is taken out, since they are the evidence for it."""
    residuals = residual_series(fitted, fitted.estimate.residuals)
    lags = residual_lags(residuals, fitted.structure)
    test = attempt(ljung_box, residuals, lags, fitted.structure.size, "ljung_box", alpha)
    sizes, doubt = attempt(_sizes, fitted, events), _doubt(fitted, test, alpha)
    if isinstance(sizes, Unanswerable):
        return Check(test, sizes, sizes, doubt)
    return Check(test, attempt(_arch_lm, sizes, alpha), _clustering(sizes, alpha), doubt)
