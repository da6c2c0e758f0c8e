"""A pivot table's row labels: each year on a row of its own, above its quarters or months."""

import re

import polars as pl

from service.tables.structure.cells import TEXT
from service.tables.table import Table, as_text
from service.tables.times.patterns import MONTHS

_YEAR = r"[12][0-9]{3}"
_QUARTER = r"(?:q|qtr|qrtl|trim)\.? ?([1-4])"
_IS_YEAR_OR_QUARTER = re.compile(rf"{_YEAR}( \w+)?|{_QUARTER}").fullmatch


def is_period(label: str) -> bool:
    word = label.lower().rstrip(".")
    return word in MONTHS or bool(_IS_YEAR_OR_QUARTER(word))


def is_outline(table: Table, index: int) -> bool:
    """Whether a column has years among months or quarters. A bad label among them is refused later."""
    labels = table.samples[index]
    if table.kinds[index] != TEXT or 2 * sum(map(is_period, labels)) <= len(labels):
        return False
    return bool(as_text(table.column(index)).str.contains(rf"^\s*{_YEAR}\s*$").any())


def with_years(labels: pl.Series) -> pl.Series:
    """Each month or quarter after its year. A year's own rows, such as 2024 and 2024 Total, are the year alone."""
    labels = labels.str.strip_chars()
    years = labels.str.extract(rf"^({_YEAR})(?: \w+)?$")
    periods = labels.str.replace(rf"(?i)^{_QUARTER}(?: \w+)?$", "Q${1}")
    return years.fill_null(years.fill_null(strategy="forward") + " " + periods)
