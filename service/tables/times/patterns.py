"""What a time looks like in a cell, and what a column of times is called.

The patterns are loose, to find the column; reading it is strict. They are in the syntax that Python and polars share.
"""

import re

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

_TIME_WORDS = (
    "date time datetime timestamp ts t ds dt epoch unix unixtime period year yr month quarter week day hour minute "
    "second dates timestamps years yyyymm yyyymmdd datum zeit zeitraum zeitstempel jahr monat quartal woche tag "
    "année annee mois jour temps fecha año ano anno mes"
)
TIME_WORDS = frozenset(_TIME_WORDS.split())
_WORDS = re.compile(r"[A-Z][0-9][A-Z]|[A-Z]?[a-zà-ÿ]+|[A-ZÀ-Þ]+").findall


def time_words(name: str) -> frozenset[str]:
    """The words for time in a column's name."""
    return TIME_WORDS.intersection(map(str.lower, _WORDS(name[:200])))


def names_time(name: str) -> bool:
    return bool(time_words(name))
