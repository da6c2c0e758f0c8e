"""Other ways to write a time, rewritten to digits: month names, quarters, weeks, compact forms and zone names."""

import re

import numpy as np
import polars as pl

from service.tables.grouping import Shapes
from service.tables.times.codes import PER_YEAR, period_meant, period_starts
from service.tables.times.patterns import MONTHS, TAG_PATTERN, WEEKDAY_PATTERN, ZONE_PAIRS
from service.tables.times.stamps import LAST_SHORT_YEAR

# These have several common meanings, so they are read only beside their summer time, and are otherwise refused.
_AMBIGUOUS_ZONES = ("ast", "cst", "ist")
_MONTH_NAMES = sorted(MONTHS, key=len, reverse=True)

_GAP = r"[-/., ']*"
_MONTH = r"<([0-9]+)>"
_YEAR = r"([0-9]{4}|[0-9]{2})"
_CLOCK = r"( [0-9]{1,2}(?:[:ap ].*)?)?$"

_TIDYING = (
    # An interval is its start.
    (r" (?:[-\u2013]|to) (?:.*[0-9]{4}|[0-9]+[-/.][0-9]+[-/.]).*$", ""),
    (r"(:[0-9]{2}) [-\u2013] [0-9]+:[0-9]+$", "${1}"),
    (r"^([0-9]{4}-[^/]+)/[0-9]{4}-.*$", "${1}"),
    # Morning and afternoon; weekdays, footnote marks and other words that add nothing; ordinals; then spaces.
    (r"([ap])\. ?m\.?", "${1}m"),
    (rf"^{WEEKDAY_PATTERN}|^fy ?| \(.*\)$| uhr$|\[.*\]$|\.$| ?\*+$", ""),
    (r"([0-9])(?:st|nd|rd|th|er)\b", "${1}"),
    (r"\s+(?:de|at|@|um|à|kl\.?)\s+|,\s+|\s{2,}|[_\u00a0\u202f]", " "),
    # UTC, however it is named.
    (r"\s?(?:utc|gmt)([-+])", "${1}"),
    (r"([-+][0-9]{4}) utc$", "${1}"),
    (r"\s?(?:utc|gmt)$", "z"),
    # German grid operators call the two passes of the repeated hour 2A and 2B.
    (r"( [02]?2)[ab]:", "${1}:"),
    # 1. 2. 2024, and clocks such as 9.30 or 9h30.
    (r"^([0-9]+)\. ([0-9]+)\. ", "${1}.${2}."),
    (r"([ t][0-9]{1,2})[.h]([0-9]{2})$", "${1}:${2}"),
    (r"([ t][0-9]{1,2})\.([0-9]{2})\.([0-9]{2})$", "${1}:${2}:${3}"),
)
# A year of two digits is marked with a leading tilde, and given its century afterwards.
_DATES = (
    # With a month's name: 2024 Jan 31, 31 Jan 24, Jan 31 2024, Jan 31 09:30 2024, Jan 2024 and 2024 Jan.
    (rf"^([0-9]{{4}}){_GAP}{_MONTH}{_GAP}([0-9]{{1,2}}){_CLOCK}", "${1}-${2}-${3}${4}"),
    (rf"^([0-9]{{1,2}}){_GAP}{_MONTH}{_GAP}{_YEAR}{_CLOCK}", "~${3}-${2}-${1}${4}"),
    (rf"^{_MONTH}{_GAP}([0-9]{{1,2}})[-/., ']+{_YEAR}{_CLOCK}", "~${3}-${1}-${2}${4}"),
    (rf"^{_MONTH} ([0-9]{{1,2}}) ([0-9:]+) ([0-9]{{4}})$", "${4}-${1}-${2} ${3}"),
    (rf"^{_MONTH}{_GAP}{_YEAR}$", "~${2}-${1}-1"),
    (rf"^{_YEAR}{_GAP}{_MONTH}$", "~${1}-${2}-1"),
    (r"^([0-9]{4})年([0-9]+)月([0-9]+)日", "${1}-${2}-${3}"),
    (r"^([0-9]{4})年([0-9]{1,2})月?$", "${1}-${2}-1"),
    # With nothing between the parts: 20240131, 202401, T093000 and T0930.
    (r"^([0-9]{4})([0-9]{2})([0-9]{2})($|[t ])", "${1}-${2}-${3}${4}"),
    (r"^([0-9]{4})([0-9]{2})$", "${1}-${2}-1"),
    (r"([t ][0-9]{2})([0-9]{2})([0-9]{2})($|[-+.z])", "${1}:${2}:${3}${4}"),
    (r"(-[0-9]+[t ][0-9]{2})([0-9]{2})($|[-+z])", "${1}:${2}${3}"),
    (r"^([0-9]{4})$", "${1}-1-1"),
    (r"^~([0-9]{4})", "${1}"),
)
_TWO_YEARS = r"^[0-9]{4}[-/](?:[0-9]{2}){1,2}$"
_SHORT_QUARTER = r"^(?:[qt]([1-4])|([1-4])q)[-/., ']*([0-9]{2})$"
_FULL_YEAR, _TAG, _NUMBER = r"(?P<year>[0-9]{4})", rf"(?P<tag>{TAG_PATTERN})", r"(?P<number>[0-9]{1,2})"
_PERIODS = tuple(
    re.compile(pattern).fullmatch
    for pattern in (
        rf"{_FULL_YEAR}[-_ :/]*{_TAG}[-_. ]*{_NUMBER}",
        rf"{_FULL_YEAR}[-_/ ](?P<tag>){_NUMBER}",
        rf"{_TAG}?[. ]*{_NUMBER}[-/., ']+{_FULL_YEAR}",
        rf"(?P<tag>[qt])(?P<number>[0-9]){_FULL_YEAR}",
        rf"{_NUMBER}[. ]*{_TAG}[-/., ']*{_FULL_YEAR}",
    )
)
_WEEK_DATE = r"^[0-9]{4}-w[0-9]{2}-[1-7]$"


def _fiscal_years(cells: Shapes) -> Shapes:
    """The first year of each cell, where all span two years, as 2000-01 and 2001/2002 do."""
    if not cells.has(_TWO_YEARS) or cells.unlike(_TWO_YEARS).any() or len(cells.shapes) < len(cells):
        return cells
    first = cells.numbers(np.array([(0, 4)] * len(cells)))
    second = cells.numbers(np.array([(len(shape) - 2, len(shape)) for shape in cells.shapes]))
    return Shapes(cells.text.str.head(4)) if np.ptp(first) and ((first + 1) % 100 == second).all() else cells


def _periods_as_dates(cells: Shapes, expected: str | None) -> Shapes:
    """Cells such as 2024-Q1, 2020-53 or KW 7/2024 as the day on which their period starts."""
    if any(re.search("[0-9]:[0-9]", first) for first in cells.shapes[:1]):  # a period has no time of day
        return cells
    codes_by_tag: dict[str, list[int]] = {}
    year_spans, number_spans = np.zeros((2, len(cells), 2), np.int64)
    for code, shape in enumerate(cells.shapes):
        if found := next(filter(None, (pattern(shape) for pattern in _PERIODS)), None):
            year_spans[code], number_spans[code] = found.span("year"), found.span("number")
            codes_by_tag.setdefault(found["tag"] or "", []).append(code)
    if not codes_by_tag:
        return cells
    years, numbers = cells.numbers(year_spans), cells.numbers(number_spans)
    dates = np.full(len(years), np.datetime64("NaT", "D"))
    for tag, codes in codes_by_tag.items():
        rows = np.isin(cells.codes, codes)
        period = period_meant(tag, years[rows], numbers[rows], expected)
        rows &= (numbers >= 1) & (numbers <= PER_YEAR[period])
        if rows.any() and (days := period_starts(years[rows], numbers[rows], period, is_iso=tag == "w")) is not None:
            dates[rows] = days
    text = pl.Series(dates).cast(pl.String)
    return Shapes(text.fill_null(cells.text) if text.has_nulls() else text)


def _zone_offsets(cells: Shapes) -> dict[str, str]:
    hours = {"jst": 9.0, "kst": 9.0, "hkt": 8.0, "sgt": 8.0, "msk": 3.0}
    for standard, summer, east in ZONE_PAIRS:
        if standard not in _AMBIGUOUS_ZONES or cells.has(f" {summer}$"):
            hours |= {standard: east, summer: east + 1}
    return {f" {zone}": f"{int(east):+03}:{east % 1 * 60:02.0f}" for zone, east in hours.items()}


def _with_centuries(text: pl.Series) -> pl.Series:
    short = text.str.extract("^~([0-9]{2})").cast(pl.Int32)
    years = (short - LAST_SHORT_YEAR - 1) % 100 + LAST_SHORT_YEAR - 99
    return (years.cast(pl.String) + text.str.slice(3)).fill_null(text)


def in_digits(cells: Shapes, expected: str | None = None) -> tuple[Shapes, bool]:
    """The cells as `stamps.parse` reads them, and whether any had a year of two digits."""
    if cells.has(r"[^-/.:0-9]"):
        cells = Shapes(cells.text.str.strip_chars().str.to_lowercase())
    cells = _fiscal_years(cells.rewritten(_TIDYING))
    if short_quarters := cells.has(_SHORT_QUARTER):
        cells = Shapes(_with_centuries(cells.text.str.replace(_SHORT_QUARTER, "~${3}q${1}${2}")))
    if cells.has(_WEEK_DATE):
        cells = Shapes(cells.text.str.to_date("%G-w%V-%u", strict=False).cast(pl.String).fill_null(cells.text))
    cells = _periods_as_dates(cells, expected)
    if cells.has("[a-zà-ž]{3}"):
        meanings = _zone_offsets(cells) | {name: f"<{MONTHS[name]}>" for name in _MONTH_NAMES}
        cells = Shapes(cells.text.str.replace_many(meanings, leftmost=True))
    cells = cells.rewritten(_DATES)
    return (Shapes(_with_centuries(cells.text)), True) if cells.has("^~[0-9]{2}") else (cells, short_quarters)
