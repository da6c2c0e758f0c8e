"""What one cell looks like. The patterns are loose, to find the table; reading a column is strict.

They are written in the syntax that Python and polars share, so a sample and a whole column are judged alike.
"""

import re
from collections.abc import Iterable

from service.tables.times.patterns import DATE_PATTERN

# The kinds of cell are single letters so that the kinds of a row make a string.
EMPTY, MARK, NUMBER, DATE, TEXT = "E", "M", "N", "D", "T"

MISSING_PATTERN = (
    r"|n/?[ad]|n\.[ad]\.?|-?nan|nat|null|none|nil|undefined|missing|no data|unknown|unavailable"
    r"|k\.a\.|#n/?a( n/a)?|#nv|<na>|\\n"
    r"|\.{1,4}|…|[-\u2013\u2014]{1,4}|\?|\*{1,7}|:( ?[a-z@]{1,3})?|\((na|[dsx])\)|\[[cuwxz]\]|/|(?-i:MM)"
)
MISSING = rf"(?i)^\s*(?:{MISSING_PATTERN})\s*$"

# What stands in a workbook's cell for a formula whose result was never saved.
UNCALCULATED = "=formula"

CURRENCY_PATTERN = r"[A-Z]{0,2}[$€£¥₹₩₽₺¢]|(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|Rs\.?|kr\.?)"
GROUPING = r"'\u2019 \u00a0\u202f\u2009"
_DIGITS = (
    rf"(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+"
    rf"|[0-9]{{1,3}}(?:[.,{GROUPING}][0-9]{{2,3}})*[.,{GROUPING}][0-9]{{3}}(?:[.,][0-9]+)?)(?:[eEdD][-+]?[0-9]+)?"
)
BOUND_PATTERN = r"[<>≤≥]=? ?"
MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "Mio": 1e6, "Mio.": 1e6, "B": 1e9, "Bil": 1e9, "bn": 1e9}
MULTIPLIERS |= {"Mrd": 1e9, "Mrd.": 1e9, "T": 1e12, "Tri": 1e12}
MULTIPLIER_PATTERN = "|".join(map(re.escape, MULTIPLIERS))
# One word, which may follow a multiplier or a currency, as in K req/s or € CR.
UNIT_PATTERN = rf"(?:(?:{MULTIPLIER_PATTERN}|[$€£]) )?[^-+0-9\s.,;:|\x22][^0-9\s,;:|\x22]{{0,11}}[23]?"
# How a spreadsheet's accounting format shows 0.
ZERO_PATTERN = rf"(?:{CURRENCY_PATTERN})\s*-|-\s+(?:{CURRENCY_PATTERN})"
NUMBER_PATTERN = (
    rf"(?:{BOUND_PATTERN})?[-+\u2212\u2013(]?(?:(?:{CURRENCY_PATTERN})\s*)?[-+\u2212(]?{_DIGITS}\)?(?:\s?{UNIT_PATTERN})?-?"
    rf"|[-+]?(?i:inf|infinity)|{ZERO_PATTERN}|{UNCALCULATED}"
)

# Each group's name starts with its kind. Simple numbers come first, as the commonest cells and the quickest to match.
_KIND = re.compile(
    rf"(?P<N>-?[$€£]?[0-9]+(?:[.,][0-9]+)?%?)|(?P<M>(?i:{MISSING_PATTERN}))|(?P<D>{DATE_PATTERN})|(?P<Number>{NUMBER_PATTERN})"
).fullmatch
_LONGEST_VALUE = 400
# A year, also as R, FAOSTAT, the IMF and the World Bank name its column: X1990, Y1990, F1990, 1990 [YR1990].
_YEAR = re.compile(r"[XYF]?((?:1[6-9]|2[01])[0-9]{2})(?: ?\[\w+\]| ?\(\w\)|\*)?").fullmatch
is_missing = re.compile(MISSING, re.ASCII).match
is_error = re.compile(r"#(N/?A( N/A)?|NV|[A-Z/0]+[!?]|#{3,})").fullmatch
is_plain_number = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?").fullmatch


def kind_of(cell: str) -> str:
    """The kind of a cell that has been stripped of spaces."""
    if not cell:
        return EMPTY
    match = _KIND(cell) if len(cell) <= _LONGEST_VALUE else None
    return match.lastgroup[0] if match and match.lastgroup else TEXT


def kinds_of(row: Iterable[str]) -> str:
    return "".join(map(kind_of, row))


def prevailing(kinds: str) -> str:
    """The kind of a column, from those of some of its cells; `EMPTY` where they do not tell."""
    dates, numbers, texts = kinds.count(DATE), kinds.count(NUMBER), kinds.count(TEXT)
    if dates and dates >= max(numbers, texts):
        return DATE
    if numbers and numbers >= texts:
        return NUMBER
    return TEXT if texts else EMPTY


def is_comment(first_cell: str) -> bool:
    """A Markdown fence counts as one; a spreadsheet's error does not."""
    return first_cell.startswith(("#", "//", "```")) and not is_error(first_cell)


def is_rule(cells: list[str]) -> bool:
    """A line drawn under a header. Four dashes or fewer are a mark for missing."""
    line = "".join(cells)
    return len(line) > 4 and not line.strip("-=_+: ") and any(len(cell) > 2 for cell in cells)


def year_in(cell: str) -> str | None:
    """The digits of a cell that could be a year."""
    found = _YEAR(cell)
    return found[1] if found else None


def plain_name(name: str) -> str:
    """A name without its case and stray spaces. A plus sign counts as the space that a query string makes of it."""
    return " ".join(name.casefold().replace("+", " ").strip("<> ").split())
