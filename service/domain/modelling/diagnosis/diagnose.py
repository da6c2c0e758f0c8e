"""What kind of process is this? The answer, the model, the evidence and a summary."""

from dataclasses import replace
from typing import NamedTuple

from service.advice import Advice
from service.domain.analyses.acf import Acf, AcfRow, acf
from service.domain.analyses.spectrum import Peak, Spectrum, spectrum
from service.domain.analyses.volatility import Volatility, volatility
from service.domain.gate import Alpha, gate
from service.domain.modelling.attempt import attempt
from service.domain.modelling.choice.unit_roots import LONGEST_TESTED
from service.domain.modelling.decomposition.report import EventRow, event_rows
from service.domain.modelling.diagnosis.evidence import Evidence, evidence
from service.domain.modelling.diagnosis.stages import ProcessKind, Stages, investigate
from service.domain.modelling.diagnosis.summary import headline, next_step, summary
from service.domain.modelling.remarks import choice_notes, event_notes
from service.domain.processes.model import Model
from service.domain.processes.structure import Order
from service.domain.results import Analysis, Hidden, Note, result, table
from service.domain.series.preparation import prepare
from service.domain.series.series import Series
from service.errors import Unanswerable


class Views(NamedTuple):
    """What an analyst would check a verdict against: the series less its trend, and how its values go together."""

    series: Series
    taken_out: tuple[str, ...]
    acf: Acf
    spectrum: Spectrum
    volatility: Volatility | None


@result
class Diagnosis(Analysis):
    """The kind of process behind a series."""

    process: ProcessKind
    """The kind of process, between any events; `unclear` where the evidence is thin or the model fails its checks."""
    headline: str
    """The verdict in a few words, for a title."""
    summary: str
    """What was found and what to do next, in a few plain sentences."""
    advice: Advice | None
    """The next step, with which `summary` ends."""
    name: str | None
    """What a textbook calls the model."""
    order: Order | None
    """The model's p, d and q."""
    seasonal_order: Order | None
    """Its P, D and Q; null without a seasonal part."""
    model: Model | None
    """The fitted model, as `simulate` and `theory` take it; null only where none can be fitted."""
    passes_checks: bool
    """Whether there is a model, and no reason was found to doubt it."""
    periods: tuple[float, ...]
    """The seasons, in steps, shortest first."""
    seasonal_period: int | None
    """The shortest of them, to the nearest step."""
    events: tuple[EventRow, ...]
    """What happened, worst first: what `events` finds with `suggested_transform`, but without the logarithm in its
    values and sizes if the diagnosis took that itself."""
    suggested_transform: tuple[str, ...]
    """The whole `transform` with which `fit` gives this model: those that were sent, and `log` if it was taken."""
    stationary_transform: tuple[str, ...]
    """The same, then the model's differences or its trend taken out: what `acf` and the tests should be given."""
    alpha: float
    """The significance level of the tests."""
    rows: tuple[Evidence, ...]
    """The evidence, a test a row."""
    _stages: Hidden[Stages]

    @table("evidence")
    def evidence_table(self) -> tuple[Evidence, ...]:
        return self.rows

    @table("events")
    def event_table(self) -> tuple[EventRow, ...]:
        return self.events

    @table("acf")
    def acf_table(self) -> tuple[AcfRow, ...]:
        """Of the series without the model's plain differences or trend. A season is left in, to be seen."""
        return views.acf.rows if (views := self.views()) else ()

    @table("peaks")
    def peak_table(self) -> tuple[Peak, ...]:
        """Of the same series' periodogram."""
        return views.spectrum.rows if (views := self.views()) else ()

    def views(self) -> Views | None:
        """None where nothing is left to look at, as of an exact line."""
        found = attempt(_views, self._stages)
        return None if isinstance(found, Unanswerable) else found


def _views(stages: Stages) -> Views:
    steps = [step for step in _to_stationary(stages) if not step.startswith("diff:")]
    if stages.periods and not steps:
        steps = ["detrend"]
    rest, alpha = prepare(replace(stages.series, given_periods=stages.periods), steps), stages.alpha
    # Squares are evidence only where the values themselves are uncorrelated.
    is_noise = stages.process in ("white_noise", "weak_white_noise", "random_walk")
    sizes = volatility(rest, alpha=alpha) if is_noise else None
    return Views(rest, tuple(steps), acf(rest, None, alpha), spectrum(rest, alpha), sizes)


def _to_stationary(stages: Stages) -> list[str]:
    if not stages.fitted:
        return []
    steps = ["diff" if lag == 1 else f"diff:{lag}" for lag in stages.fitted.structure.lags]
    return [*steps, "detrend"] if stages.fitted.specification.trend == "linear" else steps


def _notes(stages: Stages) -> list[Note]:
    notes = choice_notes(stages.choice) if stages.choice else []
    notes += event_notes(stages.series, stages.decomposition.events)
    if stages.sent.gaps:
        notes.append(Note("gaps_closed", "ADF and KPSS take the values on either side of a gap as neighbours."))
    if len(stages.sent.values) > LONGEST_TESTED:
        message = f"The ADF, KPSS and volatility rows are from the last {LONGEST_TESTED:,} steps."
        notes.append(Note("tests_on_part", message))
    return notes


@gate
def diagnose(series: Series, alpha: Alpha = 0.05) -> Diagnosis:
    """Find the seasons and events, choose a model that holds them, and check its residuals."""
    series = series.trimmed()
    stages = investigate(series, alpha)
    fitted = stages.fitted
    return Diagnosis(
        data=series.data,
        notes=(*series.notes, *_notes(stages)),
        process=stages.process,
        headline=headline(stages),
        summary=summary(stages),
        advice=next_step(stages),
        name=fitted.model.name if fitted else None,
        order=fitted.structure.order if fitted else None,
        seasonal_order=fitted.structure.seasonal_order if fitted else None,
        model=fitted.model if fitted else None,
        passes_checks=stages.doubt is None,
        periods=stages.periods,
        seasonal_period=round(stages.periods[0]) if stages.periods else None,
        events=event_rows(stages.series, stages.decomposition, logged=stages.took_log),
        suggested_transform=stages.series.transform,
        stationary_transform=(*stages.series.transform, *_to_stationary(stages)),
        alpha=alpha,
        rows=evidence(stages),
        _stages=stages,
    )
