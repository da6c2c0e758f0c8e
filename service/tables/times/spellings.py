"""Other ways to write a time, rewritten to digits: month names, quarters, weeks, compact forms and zone names."""

import polars as pl

from service.domain.deadline import checkpoint
from service.tables.times.patterns import MONTHS, WEEKDAY_PATTERN
from service.tables.times.stamps import LAST_SHORT_YEAR

# Abbreviations with several common meanings, such as IST and CST, are refused rather than guessed.
_ZONES = {"cest": 2, "cet": 1, "mesz": 2, "mez": 1, "eest": 3, "eet": 2, "bst": 1, "jst": 9, "aest": 10, "aedt": 11}
_ZONES |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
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
    (r"([ap])\. ?m\.?", "${1}m"),
    (rf"^{WEEKDAY_PATTERN}|^fy ?| \(.*\)$| uhr$|\[.*\]$|\.$", ""),
    (r"([0-9])(?:st|nd|rd|th|er)\b", "${1}"),
    (r"\s+(?:de|at|@)\s+|,\s+|\s{2,}|[_\u00a0\u202f]", " "),
    (r"\s?(?:utc|gmt)([-+])", "${1}"),
    (r"([-+][0-9]{4}) utc$", "${1}"),
    (r"\s?(?:utc|gmt)$", "z"),
    (r"^([0-9]+)\. ([0-9]+)\. ", "${1}.${2}."),
    (r"([ t][0-9]{1,2})[.h]([0-9]{2})$", "${1}:${2}"),
    (r"([ t][0-9]{1,2})\.([0-9]{2})\.([0-9]{2})$", "${1}:${2}:${3}"),
)
# A year of two digits is marked with a leading tilde, and given its century afterwards.
_DATES = (
    (rf"^([0-9]{{4}}){_GAP}{_MONTH}{_GAP}([0-9]{{1,2}}){_CLOCK}", "${1}-${2}-${3}${4}"),
    (rf"^([0-9]{{1,2}}){_GAP}{_MONTH}{_GAP}{_YEAR}{_CLOCK}", "~${3}-${2}-${1}${4}"),
    (rf"^{_MONTH}{_GAP}([0-9]{{1,2}})[-/., ']+{_YEAR}{_CLOCK}", "~${3}-${1}-${2}${4}"),
    (rf"^{_MONTH} ([0-9]{{1,2}}) ([0-9:]+) ([0-9]{{4}})$", "${4}-${1}-${2} ${3}"),
    (rf"^{_MONTH}{_GAP}{_YEAR}$", "~${2}-${1}-1"),
    (rf"^{_YEAR}{_GAP}{_MONTH}$", "~${1}-${2}-1"),
    (r"^([0-9]{4})年([0-9]+)月([0-9]+)日", "${1}-${2}-${3}"),
    (r"^([0-9]{4})(?:[-/ 年]|[- :/]?m)([0-9]{1,2})月?$", "${1}-${2}-1"),
    (r"^([0-9]{1,2})[-/.]([0-9]{4})$", "${2}-${1}-1"),
    (r"^([0-9]{4})([0-9]{2})([0-9]{2})($|[t ])", "${1}-${2}-${3}${4}"),
    (r"^([0-9]{4})([0-9]{2})$", "${1}-${2}-1"),
    (r"([t ][0-9]{2})([0-9]{2})([0-9]{2})($|[-+.z])", "${1}:${2}:${3}${4}"),
    (r"(-[0-9]+[t ][0-9]{2})([0-9]{2})($|[-+z])", "${1}:${2}${3}"),
    (rf"^(?:[qt]([1-4])|([1-4])q){_GAP}{_YEAR}$", "~${3}q${1}${2}"),
    *((rf"^(~?[0-9]{{2,4}})[- :/]?q0?{quarter + 1}$", f"${{1}}-{3 * quarter + 1}-1") for quarter in range(4)),
    *((rf"^([0-9]{{4}})[- :/]?[hs]0?{half + 1}$", f"${{1}}-{6 * half + 1}-1") for half in range(2)),
    (r"^([0-9]{4})$", "${1}-1-1"),
    (r"^~([0-9]{4})", "${1}"),
)
_TWO_YEARS = r"^[0-9]{4}[-/](?:[0-9]{2}){1,2}$"
_WEEK = r"^([0-9]{4})[- ]?w([0-9]{1,2})$"


def _rewritten(text: pl.Series, rules: tuple[tuple[str, str], ...]) -> pl.Series:
    cell = pl.first()
    for pattern, replacement in rules:
        checkpoint()
        # Testing for a match is many times cheaper than capturing one.
        if text.to_frame().select(cell.str.contains(pattern).any()).item():
            text = text.str.replace_all(pattern, replacement)
    return text


def _fiscal_years(text: pl.Series) -> pl.Series:
    """The first year of each cell, where all span two years, as 2000-01 and 2001/2002 do."""
    if not text.str.contains(_TWO_YEARS).all():
        return text
    first, second = text.str.head(4), text.str.tail(2).cast(pl.Int32)
    return first if first.n_unique() > 1 and ((first.cast(pl.Int32) + 1) % 100 == second).all() else text


def in_digits(text: pl.Series) -> tuple[pl.Series, bool]:
    """The cells as `stamps.parse` reads them, and whether any had a year of two digits."""
    text = _fiscal_years(_rewritten(text.str.strip_chars().str.to_lowercase(), _TIDYING))
    if text.str.contains("[a-zé]{3}").any():
        spellings = [f" {zone}" for zone in _ZONES] + _MONTH_NAMES
        meanings = [f"{hours:+03}:00" for hours in _ZONES.values()] + [f"<{MONTHS[name]}>" for name in _MONTH_NAMES]
        text = text.str.replace_many(spellings, meanings, leftmost=True)
    if text.str.contains(_WEEK).any():
        mondays = text.str.replace(_WEEK, "${1}w${2}-1").str.to_date("%Gw%V-%u", strict=False)
        text = mondays.cast(pl.String).fill_null(text)
    text = _rewritten(text, _DATES)
    short = text.str.extract("^~([0-9]{2})").cast(pl.Int32)
    if short.null_count() == len(text):
        return text, False
    years = 2000 + short - 100 * (2000 + short > LAST_SHORT_YEAR).cast(pl.Int32)
    return (years.cast(pl.String) + text.str.slice(3)).fill_null(text), True
