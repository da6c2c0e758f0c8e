"""What a series is, apart from its events, in words."""

import numpy as np

from service.domain.analyses.portmanteau import Portmanteau
from service.domain.analyses.unit_roots.unit_root import UnitRootTest
from service.domain.modelling.diagnosis.stages import ENOUGH, SHORTEST, Stages
from service.domain.modelling.fitted import FittedModel
from service.domain.modelling.remarks import CLOSE_CALL, WITHIN_MODEL, span
from service.domain.processes import arma
from service.domain.processes.model import Model

SLOW_RETURN = 10  # times in the series; a shock that fades more slowly cannot be told from one that lasts
SHARP_PEAK = 3  # times the lowest density before it
LEAST_SWINGS, ALTERNATING = 3, 0.45  # a cycle comes this often in the series, and its frequency is below a zigzag's
FAINT = 0.01  # a season's share of the variance
DOUBTS = {
    "short": f"There are too few values to name a process: that takes at least {SHORTEST}, and better 100.",
    "sparse": "The gaps leave too few neighbouring values to check a model.",
    "fixed": "Otherwise the series is a constant, a line or an exact pattern, with no random part to name.",
    "line": "The series is an exact straight line, with no random part to name.",
    "deterministic": "The series follows from its own past almost exactly, so it is a formula, not a random process.",
    "explosive": "The series grows or decays exponentially, as an explosive process does. No ARIMA model of these "
    "values describes that, so none should be used to forecast.",
    "sticky": "The series stays put at three steps in four or more, and moves in jumps, as a setting or a coarsely "
    "rounded gauge does. The nearest ARIMA model describes that poorly; look at when it changes, or send finer values.",
    "differencing": "The series is too short to tell whether it returns to a level or wanders like a random walk.",
}


def _seasons(stages: Stages) -> str:
    spans = [f"every {span(stages.series, period)}".replace("every about", "about every") for period in stages.periods]
    shares = [season.share for season in stages.decomposition.seasons]
    kind = "faintly seasonal" if shares and sum(shares) < FAINT else "seasonal"
    return f"The series is {kind}: a pattern repeats {', and another '.join(spans)}."


def _barely_returns(stages: Stages, model: Model) -> bool:
    kpss = stages.unit_roots.kpss
    return (1 - sum(model.ar)) * stages.series.n < SLOW_RETURN and isinstance(kpss, UnitRootTest) and bool(kpss.reject)


def _process(stages: Stages, fitted: FittedModel) -> list[str]:
    model, name, process = fitted.model, plain_name(fitted), stages.process
    subject = "The logarithm of the series" if stages.took_log else "The series"
    if model.steps or model.ramps:
        subject = f"Apart from its changes, {subject.lower()}"
    about = "" if model.steps or model.mean is None else f" about {model.mean:.4g}"
    drift = f"a drift of {model.drift:.3g} a step" if model.drift else "no clear drift"
    if process == "seasonal":
        return [f"Its model is {model.name}."]
    if process == "white_noise":
        best = "their level" if model.steps else "the mean"
        return [
            f"{subject} looks like white noise{about}, with standard deviation {fitted.sigma:.3g}.",
            f"The values show no dependence worth modelling, so the best forecast is {best}.",
        ]
    if process == "weak_white_noise":
        return [
            f"{subject} looks like weak white noise: its direction shows no usable autocorrelation, but the size of "
            "its moves does, so the values are not independent."
        ]
    if process == "random_walk":
        return [
            f"{subject} looks like a random walk with {drift}: its changes show no usable autocorrelation, shocks "
            "last for good, and there is no level or trend line that it returns to."
        ]
    if process == "integrated":
        changes = "changes are stationary but autocorrelated" if model.d == 1 else "slope wanders too"
        return [
            f"{subject} looks integrated, {fitted.structure.name} with {drift}: its level wanders, and its {changes}."
        ]
    if _barely_returns(stages, model):
        return [
            f"The nearest model is {name}, but the series may well wander for good: shocks barely fade within it, "
            "and KPSS rejects stationarity."
        ]
    if process == "trend_stationary" and model.ramps:
        return [f"{subject} follows a line, and returns to it after a shock, unlike a random walk."]
    if process == "trend_stationary":
        return [
            f"{subject} looks like a {name}: it moves by {model.slope:.3g} a step and returns to that line after a "
            "shock, unlike a random walk."
        ]
    memory = (
        "the effect of a shock fades gradually" if model.ar_degree else f"a shock is gone after lag {model.ma_degree}"
    )
    return [f"{subject} looks like a stationary {name} process{about}: {memory}."]


def plain_name(fitted: FittedModel) -> str:
    """What a textbook calls the model without its events."""
    model = fitted.model
    if model.steps or model.ramps or model.spikes:
        model = model.model_copy(update={"steps": (), "ramps": (), "spikes": ()})
    return model.name


def _cycle(stages: Stages, fitted: FittedModel) -> list[str]:
    """A sharp peak in the spectrum of the model's plain part."""
    factors = fitted.estimate.factors
    if len(factors.ar) < 2 or stages.periods:
        return []
    frequency = np.linspace(0, 0.5, 501)
    density = arma.spectral_density(factors.ar, factors.ma, frequency)
    rises = density > SHARP_PEAK * np.minimum.accumulate(density)  # a slow drift may give frequency 0 a peak of its own
    top = int(np.where(rises, density, 0).argmax())
    stands_out = density[top] > max(density[0] / 2, SHARP_PEAK * density[-1])
    if not (stands_out and LEAST_SWINGS / stages.series.n < frequency[top] < ALTERNATING):
        return []
    length = span(stages.series, 1 / frequency[top])
    return [f"It swings in cycles of {length} on average, but their timing drifts, so they are not a season."]


def _misfit(fitted: FittedModel, test: Portmanteau) -> str:
    return (
        f"The best model, {fitted.model.name}, fails its residual check: it leaves an autocorrelation of "
        f"{test.effect.largest_acf:.2f} at lag {test.effect.lag}, so take it as an approximation."
    )


def verdict(stages: Stages) -> list[str]:
    fitted, checked = stages.fitted, stages.check
    sentences = [_seasons(stages)] if stages.periods else []
    if stages.doubt == "residuals" and fitted and checked and isinstance(checked.residual_test, Portmanteau):
        return [*sentences, _misfit(fitted, checked.residual_test), *_cycle(stages, fitted)]
    if stages.doubt or not fitted:
        return [*sentences, DOUBTS[stages.doubt or "deterministic"]]
    return sentences + _process(stages, fitted) + _cycle(stages, fitted)


def caveats(stages: Stages) -> list[str]:
    """About a model that passed its checks, the most telling first."""
    if stages.doubt or not (stages.choice and stages.check):
        return []
    sentences, fitted = [], stages.choice.fitted
    structure, test, unit_root = fitted.structure, stages.check.residual_test, stages.unit_roots.adf
    is_plain = not (stages.periods or stages.took_log or fitted.specification.others)
    if not stages.choice.holds_changes:
        sentences.append(WITHIN_MODEL)
    if stages.choice.ranking.margin < CLOSE_CALL:
        other = "one difference fewer" if structure.d else "a unit root"
        sentences.append(f"It is a close call: a model with {other} fits almost as well.")
    elif is_plain and isinstance(unit_root, UnitRootTest) and structure.d == int(bool(unit_root.reject)):
        sentences.append("The ADF test alone points the other way, but comparing the fitted models favours this one.")
    if stages.is_clustered and fitted.noise == "gaussian":
        sentences.append("The size of the shocks changes over time, so intervals of constant width will mislead.")
    if isinstance(test, Portmanteau) and test.reject:
        where = "residuals" if structure.size or not is_plain else "changes" if structure.d else "values"
        cause = "is slight" if test.robust.reject else "does not survive a test that allows for changing variance"
        sentences.append(f"The autocorrelation that Ljung-Box finds in the {where} {cause}.")
    if stages.series.n < ENOUGH:
        sentences.append(f"With only {stages.series.n} values, weak dependence would go unseen.")
    return sentences
