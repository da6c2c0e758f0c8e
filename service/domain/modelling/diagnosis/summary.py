"""The findings in a few plain sentences, and the transforms to try next."""

import math

import numpy as np

from service.domain.analyses.portmanteau import Portmanteau
from service.domain.analyses.unit_root import UnitRootTest
from service.domain.modelling.diagnosis.findings import ENOUGH, SHORTEST, Findings
from service.domain.modelling.diagnosis.remarks import event_notes
from service.domain.modelling.diagnosis.season import Season
from service.domain.processes import arma
from service.domain.processes.model import Model
from service.domain.series.series import Series
from service.domain.series.timeline import describe_duration
from service.domain.series.transforms import detrend

MOST_SENTENCES = 5
SLOW_RETURN = 10  # times in the series; a shock that fades more slowly cannot be told from one that lasts
DOUBTS = {
    "short": f"There are too few values to name a process: that takes at least {SHORTEST}, and better 100.",
    "sparse": "The gaps leave too few neighbouring values to check a model. Try missing=drop.",
    "line": "The series is an exact straight line, with no random part to name.",
    "flat": "The series is a constant or a straight line nearly throughout, with no random part to name.",
    "deterministic": "The series follows from its own past almost exactly, so it is a formula, not a random process.",
    "explosive": "The series grows or decays exponentially, as an explosive process does. No ARIMA model of these "
    "values describes that, so none should be used to forecast.",
    "sticky": "The series stays put at three steps in four or more, and moves in jumps, as a setting or a coarsely "
    "rounded gauge does. No ARIMA model describes that; look at when it changes, or send finer values.",
    "differencing": "The series is too short to tell whether it returns to a level or wanders like a random walk.",
}


def wants_log(series: Series) -> bool:
    """Whether the series is positive and its steps grow in proportion to its level."""
    if series.extent[1] <= 0 or series.extent[2] < 2 * series.extent[1] or series.n < 40 or "log" in series.transform:
        return False
    x = series.values[~np.isnan(series.values)] / series.largest
    parts = [part[:5000] for part in np.array_split(x, 8)]
    levels, steps = np.log(np.array([(part.mean(), np.abs(np.diff(part)).mean()) for part in parts]).T + 1e-300)
    if np.ptp(levels) < math.log(1.8) or np.ptp(steps) < math.log(1.8):
        return False
    (own, shared), (_, other) = np.cov(levels, steps)
    return bool(shared > 0.5 * own and shared > 0.8 * math.sqrt(own * other))


def next_transforms(found: Findings) -> tuple[str, ...]:
    """The whole `transform` list that should leave a stationary series; empty if none is called for."""
    growth = found.doubt == "explosive" and found.series.extent[1] > 0
    steps = ["log"] if growth or (not (found.shifts or found.kinks) and wants_log(found.series)) else []
    if found.season:
        steps.append(f"diff:{found.season.period}")
    elif growth:
        steps.append("diff")
    elif found.choice and found.estimate:
        specification = found.choice.specification
        steps += ["diff"] * min(specification.d, 2 - len(steps)) + ["detrend"] * (specification.trend == "linear")
    return (*found.series.transform, *steps) if steps else ()


def _span(series: Series, steps: float) -> str:
    seconds = series.time and series.time.step and series.time.step.seconds
    count = f"{steps:.0f}" if steps == round(steps) or steps > 100 else f"about {steps:.1f}"
    return f"{count} steps ({describe_duration(steps * seconds)})" if seconds else f"{count} steps"


def _seasonal(found: Findings, season: Season) -> list[str]:
    series = found.series
    every = f"every {_span(series, season.length)}".replace("every about", "about every")
    sentences = [f"The series is seasonal: a pattern repeats {every}, so a model without a season would mislead."]
    if season.length != season.period:
        sentences.append("That is not a whole number of steps, so a seasonal difference removes it only roughly.")
    if not found.shifts and detrend(series).centered().scale < 0.7 * series.centered().scale:
        sentences.append("Its level also trends, so what a seasonal difference leaves may need a plain one too.")
    return sentences


def _barely_returns(found: Findings, model: Model) -> bool:
    kpss = found.unit_roots.kpss
    return (1 - sum(model.ar)) * found.series.n < SLOW_RETURN and isinstance(kpss, UnitRootTest) and bool(kpss.reject)


def _process(found: Findings, model: Model) -> list[str]:
    sigma = f"{model.innovation_std_dev:.3g}"
    if found.background == "white_noise":
        return [
            f"The series looks like white noise about {model.mean:.4g}, with standard deviation {sigma}.",
            "Neither the values nor their sizes show a dependence worth modelling, so the best forecast is the mean.",
        ]
    if found.background == "weak_white_noise":
        return [
            "The series looks like weak white noise: its direction shows no usable autocorrelation, but the size of "
            "its moves does, so the values are not independent."
        ]
    drift = f"a drift of {model.drift:.3g} a step" if model.drift else "no clear drift"
    if found.background == "random_walk":
        return [
            f"The series looks like a random walk with {drift}: its changes show no usable autocorrelation, shocks "
            "last for good, and there is no level or trend line that it returns to."
        ]
    if model.d:
        changes = "changes are stationary but autocorrelated" if model.d == 1 else "slope wanders too"
        return [
            f"The series looks integrated, {model.name.split()[0]} with {drift}: its level wanders, and its {changes}."
        ]
    if _barely_returns(found, model):
        return [
            f"The nearest model is {model.name}, but the series may well wander for good: shocks barely fade "
            "within it, and KPSS rejects stationarity."
        ]
    if model.slope:
        return [
            f"The series looks like a {model.name}: it moves by {model.slope:.3g} a step and returns to that line "
            "after a shock, unlike a random walk."
        ]
    memory = "the effect of a shock fades gradually" if model.ar else f"a shock is gone after lag {len(model.ma)}"
    return [f"The series looks like a stationary {model.name} process about {model.mean:.4g}: {memory}."]


def _cycle(found: Findings, model: Model) -> list[str]:
    """A sharp peak in the model's spectrum."""
    frequency = np.linspace(0, 0.5, 501)
    if len(model.ar) < 2:
        return []
    density = arma.spectral_density(np.array(model.ar), np.array(model.ma), frequency)
    falls = np.minimum.accumulate(density)  # a slow drift may give frequency 0 a peak of its own
    top = int((density * (density > 3 * falls)).argmax())
    if not (3 / found.series.n < frequency[top] < 0.45 and density[top] > max(density[0] / 2, 3 * density[-1])):
        return []
    span = _span(found.series, 1 / frequency[top])
    return [f"It swings in cycles of {span} on average, but their timing drifts, so they are not a season."]


def _misfit(found: Findings, model: Model, test: Portmanteau) -> list[str]:
    size, lag = test.effect.largest_acf, test.effect.lag
    sentences = [
        f"No model passes its residual check: the nearest, {model.name}, leaves an autocorrelation of {size:.2f} "
        f"at lag {lag}."
    ]
    if f"diff:{lag}" in found.series.transform and size < 0:
        return [*sentences, f"That is the mark of diff:{lag} on a stable season; it calls for an MA term at that lag."]
    return [*sentences, "Look at acf and stationarity for a longer memory, a weak season or a change of behaviour."]


def _caveats(found: Findings, model: Model) -> list[str]:
    sentences, test, unit_root = [], found.residual_test, found.unit_roots.adf
    if found.choice and found.choice.margin < 2:
        other = "one difference fewer" if model.d else "a unit root"
        sentences.append(f"It is a close call: a model with {other} fits almost as well.")
    elif isinstance(unit_root, UnitRootTest) and model.d < 2 and bool(unit_root.reject) == bool(model.d):
        sentences.append("The ADF test alone points the other way, but comparing the fitted models favours this one.")
    if found.clustered and found.process != "weak_white_noise":
        sentences.append("The size of the shocks changes over time, so intervals of constant width will mislead.")
    if isinstance(test, Portmanteau) and test.reject:
        where = "residuals" if model.ar or model.ma or model.slope else "changes" if model.d else "values"
        cause = "is slight" if test.robust.reject else "does not survive a test that allows for changing variance"
        sentences.append(f"The autocorrelation that Ljung-Box finds in the {where} {cause}.")
    if found.series.n < ENOUGH:
        sentences.append(f"With only {found.series.n} values, weak dependence would go unseen.")
    return sentences


def _advice(found: Findings, model: Model | None) -> list[str]:
    transforms = next_transforms(found)
    option = f"transform={','.join(transforms)}"
    if found.recent:
        return ["Find out what happened, and do not forecast until the level has settled."]
    if "log" in transforms[len(found.series.transform) :]:
        return [f"Its moves grow with its level, so work with logarithms: diagnose it again with {option}."]
    if not found.season and (found.shifts or found.kinks or found.variance_shift):
        return ["Find out what changed, and diagnose the values since the last change on their own."]
    if found.doubt == "bend" and not found.season:
        return ["A curve seldom holds beyond the data, so forecast from the latest values only, and not far."]
    if found.season:
        return [f"Next, remove the season with {option} and diagnose what is left."]
    if not model or found.doubt or found.process == "white_noise":
        return []
    trend = "linear" if model.slope else "none" if model.d and not model.drift else ""
    options = f"order={len(model.ar)},{model.d},{len(model.ma)}" + f"&trend={trend}" * bool(trend)
    return [f"Next, call fit with {options}{'&noise=garch' * found.clustered} and a horizon to forecast."]


def _verdict(found: Findings, model: Model | None) -> list[str]:
    """What the series is apart from its events."""
    if found.season:
        return _seasonal(found, found.season)
    if found.doubt in ("shift", "bend"):
        choice = found.choice
        noise = "constant" if not choice else "autocorrelated" if choice.p + choice.q else "like white noise"
        noise += " about a trend" if found.shifts and choice and choice.specification.trend == "linear" else ""
        curve = [] if found.shifts or found.kinks else ["The series follows a curved trend, close to a parabola."]
        return [*curve, f"Otherwise it is {noise}, and that account fits better than an ARIMA model alone."]
    if found.doubt == "residuals" and model and isinstance(found.residual_test, Portmanteau):
        return _misfit(found, model, found.residual_test) + _cycle(found, model)
    if found.doubt or not model:
        return [DOUBTS[found.doubt or "deterministic"]]
    if found.variance_shift and found.background == "white_noise":
        return [f"On either side the series looks like white noise about {model.mean:.4g}."]
    return _process(found, model) + _cycle(found, model)


def headline(found: Findings, model: Model | None) -> str:
    events = [note.code.replace("_", " ") for note in event_notes(found)]
    if found.season:
        return f"seasonal, with period {found.season.period}" + "".join(f" and a {event}" for event in events[:1])
    if found.process == "unclear":
        if events and (_event_is_verdict(found) or found.doubt == "flat"):
            return f"unclear, with a {events[0]}"
        return {"bend": "unclear, with a curved trend", "explosive": "unclear, with exponential change"}.get(
            found.doubt or "", "unclear"
        )
    # The model of weak white noise may be plain white noise.
    name = model.name if model and found.process != "weak_white_noise" else "weak white noise"
    return name + "".join(f", with a {event}" for event in events[:1])


def _event_is_verdict(found: Findings) -> bool:
    return not found.season and bool(found.shifts or found.kinks or found.process != found.background or found.recent)


def summarise(found: Findings, model: Model | None) -> str:
    """The verdict, the events, what caveats there is room for, and the next step."""
    verdict, notes = _verdict(found, model), event_notes(found)
    lead = [note.message for note in notes if _event_is_verdict(found) and note.code not in ("burst", "spike")]
    if found.recent and lead:
        verdict = [verdict[0].replace("The series", "Before that, the series", 1)]
    sentences = lead + verdict + [note.message for note in notes[len(lead) :]]
    if model and found.process != "unclear":
        sentences += _caveats(found, model)[: max(MOST_SENTENCES - 1 - len(sentences), 1)]
    return " ".join(sentences + _advice(found, model))
