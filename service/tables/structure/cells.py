"""What one cell looks like. The patterns are loose, to find the table; reading a column is strict.

They are written in the syntax that Python and polars share, so a sample and a whole column are judged alike.
"""

import re
from collections.abc import Iterable

# The kinds of cell are single letters so that the kinds of a row make a string.
EMPTY, MARK, NUMBER, DATE, TEXT = "E", "M", "N", "D", "T"

MISSING_PATTERN = (
    r"|n/?[ad]|n\.[ad]\.?|-?nan|nat|null|none|nil|undefined|missing|no data|k\.a\.|#n/?a( n/a)?|#nv|<na>|\\n"
    r"|\.{1,4}|…|[-\u2013\u2014]{1,4}|\?|\*{1,7}|:( [a-z@]{1,3})?|\((na|[dsx])\)|\[[cuwxz]\]|(?-i:MM)"
)
MISSING = rf"(?i)^\s*(?:{MISSING_PATTERN})\s*$"

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_SPELLINGS = (
    "jan january januar jän jänner janv janvier ene enero gen gennaio janeiro januari",
    "feb february februar fév févr février fevr fevrier febrero febbraio fev fevereiro februari",
    "mar march mär märz mrz maerz mars marzo março mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august août aout ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre decembre dic diciembre dicembre dezembro",
)
MONTHS = {name: month for month, names in enumerate(_MONTH_SPELLINGS, 1) for name in names.split()}
WEEKDAY_PATTERN = r"(?:(?:mon|tue|wed|thu|fri|sat|sun|die|mit|don|fre|sam|son)[a-z]*|mo|di|mi|do|fr|sa|so)\.?,? +"

CURRENCY_PATTERN = r"[A-Z]{0,2}[$€£¥₹₩₽₺¢]|(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|Rs\.?|kr\.?)"
GROUPING = r"'\u2019 \u00a0\u202f\u2009"
_DIGITS = (
    rf"(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+"
    rf"|[0-9]{{1,3}}(?:[.,{GROUPING}][0-9]{{2,3}})*[.,{GROUPING}][0-9]{{3}}(?:[.,][0-9]+)?)(?:[eEdD][-+]?[0-9]+)?"
)
UNIT_PATTERN = r"[^-+0-9\s.,;:|\x22][^0-9\s,;:|\x22]{0,11}[23]?"
NUMBER_PATTERN = (
    rf"[-+\u2212\u2013(<>]?(?:(?:{CURRENCY_PATTERN})\s*)?[-+\u2212(]?{_DIGITS}\)?(?:\s?{UNIT_PATTERN})?-?"
    r"|[-+]?(?i:inf|infinity)"
)
DATE_PATTERN = (
    rf"(?i:(?:{WEEKDAY_PATTERN})?(?:"
    r"(?:[0-9]{4}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{1,2}|[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.] ?(?:[0-9]{4}|[0-9]{2})"
    r"|[0-9]{4}年[0-9]{1,2}月(?:[0-9]{1,2}日)?)\.?(?:(?:,? +|[t_])[0-9]{1,2}(?:[:.h][0-9]{2}[^,;|\t]{0,50}| ?[ap]m)?)?"
    r"|(?:fy ?)?(?:19|20)[0-9]{2}[-/](?:19|20)?[0-9]{2}|fy ?[0-9]{4}"
    r"|[0-9]{4}[-/][0-9]{1,2}|[0-9]{1,2}[-/][0-9]{4}|[0-9]{8}[t ][0-9]{2}:?[0-9]{2}[-+0-9:.z]*"
    r"|[0-9]{4}[-_ :/]?[qmwhs][0-9]{1,2}|(?:[qt][1-4]|[1-4]q)[-/ ']*(?:[0-9]{4}|[0-9]{2})"
    rf"|(?:[0-9]{{1,4}}(?:st|nd|rd|th|er)?[-/. ]*(?:de )?(?:{'|'.join(MONTHS)})"
    rf"|(?:{'|'.join(MONTHS)})[-/., ']*[0-9]{{1,4}}(?:st|nd|rd|th)?)(?:[-/. ',]*(?:de )?[0-9]{{1,4}})?\.?"
    r"(?:,? (?:at |@ )?[0-9]{1,2}:[0-9]{2}[^,;|\t]{0,50})?)"
    r"(?:(?: (?:[-\u2013]|to) |/[0-9]{4}-)[^,;|\t]+(?:, [0-9]{4})?)?)"
)

_KIND = re.compile(
    rf"(?P<N>-?[0-9]+(?:\.[0-9]+)?)|(?P<M>(?i:{MISSING_PATTERN}))|(?P<D>{DATE_PATTERN})|(?P<Number>{NUMBER_PATTERN})"
).fullmatch
_LONGEST_VALUE = 400
_TIME_WORDS = (
    "date time datetime timestamp ts t ds dt epoch unix unixtime period year yr month quarter week day hour minute "
    "second dates timestamps years yyyymm yyyymmdd datum zeit zeitraum zeitstempel jahr monat quartal woche tag "
    "année annee mois jour temps fecha año ano anno mes"
)
TIME_WORDS = frozenset(_TIME_WORDS.split())
_WORDS = re.compile(r"[A-Z][0-9][A-Z]|[A-Z]?[a-zà-ÿ]+|[A-ZÀ-Þ]+").findall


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
    return NUMBER if numbers and numbers >= texts else TEXT if texts else EMPTY


def is_comment(first_cell: str) -> bool:
    """Spreadsheet errors such as #N/A and #DIV/0! are cells."""
    return first_cell.startswith(("#", "//")) and not re.fullmatch(r"#(N/?A( N/A)?|NV|[A-Z/0]+[!?]|#{3,})", first_cell)


def is_rule(cells: list[str]) -> bool:
    """A line drawn under a header. Four dashes or fewer are a mark for missing."""
    line = "".join(cells)
    return len(line) > 4 and not line.strip("-=_+: ") and any(len(cell) > 2 for cell in cells)


def time_words(name: str) -> frozenset[str]:
    """The words for time in a column's name."""
    return TIME_WORDS.intersection(map(str.lower, _WORDS(name[:200])))


def names_time(name: str) -> bool:
    return bool(time_words(name))


def plain_name(name: str) -> str:
    """A name without its case and stray spaces. A plus sign counts as the space that a query string makes of it."""
    return " ".join(name.casefold().replace("+", " ").strip("<> ").split())
