"""What a time looks like in a cell, and what a column of times is called.

The patterns are loose, to find the column; reading it is strict. They are in the syntax that Python and polars share.
"""

import re

# English, German, French, Spanish, Italian, Portuguese and Dutch; then the Nordic languages and Polish.
_MONTH_SPELLINGS = (
    "jan january januar jän jänner janv janvier ene enero gen gennaio janeiro januari sty styczeń stycznia",
    "feb february februar fév févr février fevr fevrier febrero febbraio fev fevereiro februari lut luty lutego",
    "mar march mär märz mrz maerz mars marzo março mrt maart marts marzec marca",
    "apr april avr avril abr abril aprile kwi kwiecień kwietnia",
    "may mai mayo mag maggio maio mei maj maja",
    "jun june juni juin junio giu giugno junho cze czerwiec czerwca",
    "jul july juli juil juillet julio lug luglio julho lip lipiec lipca",
    "aug august août aout ago agosto augustus augusti sie sierpień sierpnia",
    "sep sept september septembre septiembre set settembre setembro wrz wrzesień września",
    "oct october okt oktober octobre octubre ott ottobre out outubro paź październik października",
    "nov november novembre noviembre novembro lis listopad listopada",
    "dec december dez dezember déc décembre decembre dic diciembre dicembre dezembro des desember gru grudzień grudnia",
)
MONTHS = {name: month for month, names in enumerate(_MONTH_SPELLINGS, 1) for name in names.split()}
WEEKDAY_PATTERN = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun|die|mit|don|fre|sam|son|lun|mer|mié|jeu|jue|gio|ven|vie|sáb|sab|dim|dom)[a-zì]*"
    r"|mardi|martes|martedì|mo|di|mi|do|fr|sa|so)\.?,? +"
)

# The letters that statistics offices put beside the number of a period, and the periods that they can mean.
_PERIOD_TAGS = {
    "m mm": ("month",),
    "q qtr quarter quartal k kv t trim trimestre": ("quarter",),
    "h hj": ("half",),
    "s sem": ("half", "week"),  # semestre, semaine
    "kw": ("quarter", "week"),  # kwartaal, Kalenderwoche
    "w wk week cw woche semaine semana settimana se u uke uge v vecka": ("week",),
}
PERIODS_OF = {tag: periods for tags, periods in _PERIOD_TAGS.items() for tag in tags.split()}
TAG_PATTERN = "|".join(sorted(PERIODS_OF, key=len, reverse=True))

# Standard time, summer time, and the first one's hours east of UTC.
ZONE_PAIRS = (
    *(("gmt", "bst", 0), ("wet", "west", 0), ("cet", "cest", 1), ("mez", "mesz", 1), ("eet", "eest", 2)),
    *(("ast", "adt", -4), ("est", "edt", -5), ("cst", "cdt", -6), ("mst", "mdt", -7), ("pst", "pdt", -8)),
    *(("akst", "akdt", -9), ("ist", "idt", 2), ("acst", "acdt", 9.5), ("aest", "aedt", 10), ("nzst", "nzdt", 12)),
)

DATE_PATTERN = (
    rf"(?i:(?:{WEEKDAY_PATTERN})?(?:"
    r"(?:[0-9]{4}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{1,2}|[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.] ?(?:[0-9]{4}|[0-9]{2})"
    r"|[0-9]{4}年[0-9]{1,2}月(?:[0-9]{1,2}日)?)\.?(?:(?:,? +|[t_])[0-9]{1,2}(?:[:.h][0-9]{2}[^,;|\t]{0,50}| ?[ap]m)?)?"
    r"|(?:fy ?)?(?:19|20)[0-9]{2}[-/](?:19|20)?[0-9]{2}|fy ?[0-9]{4}"
    r"|[0-9]{4}[-/][0-9]{1,2}|[0-9]{1,2}[-/][0-9]{4}|[0-9]{8}[t ][0-9]{2}:?[0-9]{2}[-+0-9:.z]*"
    rf"|[0-9]{{4}}[-_ :/]{{0,3}}(?:{TAG_PATTERN})[-_. ]{{0,2}}[0-9]{{1,2}}|[0-9]{{4}}(?:_[0-9]{{2}}|-w[0-9]{{2}}-[1-7])"
    rf"|(?:(?:{TAG_PATTERN})[. ]{{0,2}}[0-9]{{1,2}}|[0-9]{{1,2}}[. ]{{0,2}}(?:{TAG_PATTERN}))[-_/., ]+[12][0-9]{{3}}"
    r"|(?:[qt][1-4]|[1-4]q)[-/ ']*(?:[0-9]{4}|[0-9]{2})"
    rf"|(?:[0-9]{{1,4}}(?:st|nd|rd|th|er)?[-/. ]*(?:de )?(?:{'|'.join(MONTHS)})"
    rf"|(?:{'|'.join(MONTHS)})[-/., ']*[0-9]{{1,4}}(?:st|nd|rd|th)?)(?:[-/. ',]*(?:de )?[0-9]{{1,4}})?\.?"
    r"(?:,? (?:at |@ )?[0-9]{1,2}:[0-9]{2}[^,;|\t]{0,50})?)"
    r"(?:(?: (?:[-\u2013]|to) |/[0-9]{4}-)[^,;|\t]+(?:, [0-9]{4})?)?(?: ?\*{1,2})?)"
)

_TIME_WORDS = (
    "date time datetime timestamp ts t ds dt epoch unix unixtime period year yr month quarter week day hour minute "
    "second dates timestamps years yyyymm yyyymmdd datum zeit zeitraum zeitstempel jahr monat quartal woche tag "
    "année annee mois jour temps fecha año ano anno mes semaine semana kalenderwoche yearweek epiweek dato"
)
TIME_WORDS = frozenset(_TIME_WORDS.split())
_WORDS = re.compile(r"[A-Z][0-9][A-Z]|[A-Z]?[a-zà-ÿ]+|[A-ZÀ-Þ]+").findall


def time_words(name: str) -> frozenset[str]:
    """The words for time in a column's name."""
    return TIME_WORDS.intersection(map(str.lower, _WORDS(name[:200])))


def names_time(name: str) -> bool:
    return bool(time_words(name))
