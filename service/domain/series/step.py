"""Lengths of time: how they are written in a request and in a reply."""

import re
from typing import Literal, NamedTuple

import numpy as np

from service.errors import Unanswerable, quoted

# In seconds.
DAY = 86_400.0
WEEK = 7 * DAY
YEAR = 365.25 * DAY

# Instants are int64 microseconds since 1970.
US_PER_SECOND = 1_000_000
US_PER_MINUTE = 60 * US_PER_SECOND
US_PER_HOUR = 60 * US_PER_MINUTE
US_PER_DAY = 24 * US_PER_HOUR
US_PER_WEEK = 7 * US_PER_DAY
A_MONDAY = 4 * US_PER_DAY


class Step(NamedTuple):
    """A length of time, such as that between neighbouring values. `number` is for times that are plain numbers."""

    size: float
    unit: Literal["second", "month", "trading_day", "number"]

    @property
    def seconds(self) -> float | None:
        """The usual length in clock time."""
        length = {"second": 1.0, "month": YEAR / 12, "trading_day": WEEK / 5}.get(self.unit)
        return None if length is None else self.size * length

    @property
    def label(self) -> str | float:
        """An ISO 8601 duration where there is one."""
        if self.unit == "number":
            return int(self.size) if float(self.size).is_integer() and self.size < 2**53 else float(self.size)
        if self.unit == "trading_day":
            return "trading_day"
        if self.unit == "month":
            if self.size < 1:
                return f"P{30 * self.size:.0f}D"
            return f"P{self.size / 12:.0f}Y" if self.size % 12 == 0 else f"P{self.size:.0f}M"
        for length, pattern in ((DAY, "P{:.0f}D"), (3600, "PT{:.0f}H"), (60, "PT{:.0f}M")):
            if self.size % length == 0:
                return pattern.format(self.size / length)
        return f"PT{np.format_float_positional(self.size, precision=6, trim='-')}S"


TRADING_DAY = Step(1, "trading_day")

_SPELLINGS = {
    "ms": Step(0.001, "second"),
    "s sec second seconds": Step(1, "second"),
    "m min minute minutes": Step(60, "second"),
    "h hr hour hours": Step(3600, "second"),
    "d day days": Step(DAY, "second"),
    "w week weeks": Step(WEEK, "second"),
    "mo month months": Step(1, "month"),
    "q quarter quarters": Step(3, "month"),
    "y yr year years": Step(12, "month"),
}
_UNITS = {name: unit for names, unit in _SPELLINGS.items() for name in names.split()}
_AMOUNT = r"[0-9]+(?:\.[0-9]+)?"
_TERM = re.compile(rf"({_AMOUNT}) ?([A-Za-z]+) ?")
_ISO = re.compile(rf"P((?:{_AMOUNT}[YMWD])*)(?:T((?:{_AMOUNT}[HMS])+))?")
_LONGEST_TEXT = 60


def _terms(text: str) -> list[Step]:
    """Each amount with its unit; none if the text is not a duration. `M` is a month and `m` a minute, as in Grafana."""
    if re.fullmatch(rf"{_AMOUNT}(?:[eE][-+]?[0-9]+)?", text):
        return [Step(float(text), "second")]
    if iso := _ISO.fullmatch(text.upper().replace(",", ".")):
        text = iso[1] + (iso[2] or "").lower()
    if _TERM.sub("", text):
        return []
    terms = []
    for amount, name in _TERM.findall(text):
        unit = _UNITS.get("mo" if name == "M" else name.lower())
        if unit is None:
            return []
        terms.append(Step(float(amount) * unit.size, unit.unit))
    return terms


def parse_duration(duration: str | float, pointer: str | None = None) -> Step:
    """`5m`, `1h30m`, `1w`, `1mo`, `1y`, an ISO 8601 duration, or a number of seconds."""
    text = str(duration).strip()
    if text == TRADING_DAY.label:
        return TRADING_DAY
    terms = [term for term in _terms(text) if term.size] if len(text) <= _LONGEST_TEXT else []
    size = round(sum(term.size for term in terms), 6)
    units = {term.unit for term in terms}
    if not size:
        problem = "is not a length of time above zero. Write it as in 30s, 5m, 1h30m, 1d, 1w, 1mo, 1y or PT5M."
    elif len(units) > 1 or ("month" in units and size % 1):
        problem = "has a part of a month, and months differ in length. Give whole months, or days."
    elif sum(term.seconds or 0 for term in terms) > 10_000 * YEAR:
        problem = "is longer than the calendar. Give a shorter length of time."
    else:
        return Step(size, units.pop())
    raise Unanswerable("bad_duration", f"{quoted(text)} {problem}", pointer)


def describe_duration(seconds: float) -> str:
    """A length of time in the unit that a person would use."""
    units = ((YEAR, "year"), (YEAR / 12, "month"), (DAY, "day"), (3600.0, "hour"), (60.0, "minute"))
    length, name = next((unit for unit in units if seconds >= 0.995 * unit[0]), (1.0, "second"))
    amount = f"{seconds / length:.3g}"
    return f"{amount} {name}" if amount == "1" else f"{amount} {name}s"
