"""A column with the time of day that refines a date. Alone, it is a duration. Either may pass 24 hours."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from service.domain.results import Note
from service.domain.series.step import US_PER_DAY, US_PER_SECOND
from service.tables.structure.cells import plain_name
from service.tables.table import Table, as_text, bad_cell, filled_down
from service.tables.times.column import RowTimes, read_times
from service.tables.times.patterns import names_time
from service.tables.times.stamps import Integers
from service.tables.values.numbers import Locale

HOUR_NAMES = "hour hr hh stunde heure hora ora uur godzina timme"
MINUTE_NAMES = "minute minuto minut mn"
_CLOCK_NAMES = frozenset(f"{HOUR_NAMES} uhrzeit tid tijd klokkeslett klockslag czas aika saat orario hhmm".split())
_NAMES_DURATION = re.compile(r"\b(run|worked|spent|elapsed|total|moving|lap|wait|response|duration)\b").search
# Spreadsheets and pandas give a time of day one of their first dates.
_DUMMY_DATE = r"^(?:1899-12-3[01]|190[04]-01-01|1970-01-01)[ T]"
_DAYS = r"(?:([0-9]{1,5}) days?,? )?"
_CLOCK = rf"^{_DAYS}([0-9]{{1,6}})([:h][0-9]{{2}}.{{0,20}}| ?[AaPp][Mm])$"
_PAST_A_DAY = r"^(?:(?:2[4-9]|[3-9][0-9]|[0-9]{3,})[:h]|[0-9]+ day)"
is_clock = re.compile(_CLOCK).match
_NEAR = (1, 2, 3, -1, -2)


def has_clocks(sample: Sequence[str]) -> bool:
    return any(re.search("[1-9]", clock) for cell in sample for clock in re.findall("[0-9]{1,2}:[0-9:]+", cell))


def _numeric_form(name: str, sample: Sequence[str]) -> str | None:
    """How numbers would be times of day: "hhmmss", "hhmm", "hours", or a spreadsheet's "fraction" of a day."""
    if all(re.fullmatch("[0-9]{5,6}", cell) for cell in sample):
        return "hhmmss"
    if all(re.fullmatch("[0-9]{1,2}", cell) for cell in sample):
        return "hours" if name.partition(" ")[0] in HOUR_NAMES.split() else None
    if all(re.fullmatch("[0-9]|[0-2]?[0-9]?[.]?[0-5][0-9]", cell) for cell in sample):
        return "hhmm"
    return "fraction" if all(re.fullmatch(r"0(\.[0-9]+)?", cell) for cell in sample) else None


def _orders_dates(dates: Sequence[str], clocks: Sequence[str]) -> bool:
    """Whether dates repeat, and the cells beside them run one way within each."""

    def key(clock: str) -> list[float]:
        return [float(part) for part in re.findall(r"[0-9]+(?:\.[0-9]+)?", clock)]

    rows = pairwise(zip(dates, map(key, clocks), strict=False))
    rises = [after > before for (day, before), (next_day, after) in rows if next_day in (day, "") and after != before]
    # A 12-hour clock goes back once at one o'clock.
    return len(rises) >= 2 and min(rises.count(True), rises.count(False)) <= len(rises) // 8


def _refines(table: Table, date: int, at: int) -> bool:
    """Whether a column has the times of day of a column of dates. A duration or a sunrise beside them does not."""
    dates, name = table.samples[date], plain_name(table.names[at])
    sample = [re.sub(_DUMMY_DATE, "", cell) for cell in table.samples[at]]
    if not sample or not all(sample):
        return False
    is_named = (names_time(table.names[at]) or name in _CLOCK_NAMES) and not _NAMES_DURATION(name)
    follows = date < at <= date + 2
    if not all(map(is_clock, sample)):
        form = _numeric_form(name, sample) if is_named else None
        is_plain = (name == "time" and len(sample[0]) == 6) or (form == "hours" and name in _CLOCK_NAMES)
        return form is not None and ((is_plain and follows) or _orders_dates(dates, sample))
    if len(set(dates)) < len(dates):
        return is_named or (follows and at in table.unnamed) or _orders_dates(dates, sample)
    is_past_a_day = any(re.match(_PAST_A_DAY, cell) and not cell.startswith("24:00") for cell in sample)
    return follows and (is_named or at in table.unnamed) and not is_past_a_day


def clock_columns(table: Table, date: int) -> tuple[int, ...]:
    """The column of times of day that goes with a column of dates, or those of hours and minutes; or none."""
    if has_clocks(table.samples[date]):
        return ()
    near = (date + distance for distance in _NEAR if 0 <= date + distance < len(table.names))
    clock = next((at for at in near if _refines(table, date, at)), None)
    if clock is None:
        return ()
    following = [plain_name(name) for name in table.names[clock + 1 : clock + 2]]
    has_minutes = table.samples[clock][0].isdecimal() and following and following[0] in MINUTE_NAMES.split()
    return (clock, clock + 1) if has_minutes else (clock,)


def _clock_text(table: Table, index: int, minutes: int | None = None) -> tuple[pl.Series, Integers]:
    """A column as times within a day, and the whole days that were taken off them, in microseconds."""
    text = as_text(table.column(index)).str.strip_chars()
    sample = table.samples[index]
    form = _numeric_form(plain_name(table.names[index]), sample)
    if re.match(_DUMMY_DATE, sample[0]):
        text = text.str.slice(11).replace("", "0:00")
    elif form == "fraction":
        seconds = (text.cast(pl.Float64, strict=False) * 86_400).round().cast(pl.Int64, strict=False)
        text = (seconds // 3600).cast(pl.String) + (seconds % 3600 * 10**9).cast(pl.Time).dt.to_string(":%M:%S")
    elif form == "hours":
        text = text + ":" + ("00" if minutes is None else as_text(table.column(minutes)).str.strip_chars().str.zfill(2))
    elif form == "hhmm" and "." in sample[0]:
        # As a number, 9.30 has lost its zero and 9.00 its dot.
        text = (text + ".").str.replace(r"^([0-9]+)\.([0-9]*)\.?$", "${1}:${2}00").str.replace("(:..).*", "${1}")
    elif form:
        text = text.str.zfill(len(form)).str.replace_all("(..)", "${1}:").str.strip_suffix(":")
    if not text.str.contains(_PAST_A_DAY).any():
        return text, np.zeros(len(text), np.int64)
    days, hours, rest = text.str.extract_groups(_CLOCK).struct.unnest().get_columns()
    hours = hours.cast(pl.Int64)
    whole_days = (days.cast(pl.Int64).fill_null(0) + hours // 24).fill_null(0).to_numpy()
    return ((hours % 24).cast(pl.String) + rest).fill_null(text), whole_days * US_PER_DAY


def read_date_and_clock(table: Table, date: int, clock: Sequence[int], title: str, locale: Locale) -> RowTimes:
    """They are read as one text, since times that run on through midnight settle the order of day and month."""
    dates = filled_down(as_text(table.column(date)).str.strip_chars())
    if re.fullmatch("[0-9]{5}", table.samples[date][0]):  # a spreadsheet's count of days
        serial = read_times(dates, title, table.place, locale, "date")
        if serial.is_calendar and serial.absent is None:
            dates = pl.Series(serial.points.view("datetime64[us]")).dt.to_string("%F")
    elif any(":" in cell for cell in table.samples[date]):
        dates = dates.str.replace(r"[ T]0?0:00(?::00(?:\.0+)?)?$", "")
    clocks, days = _clock_text(table, *clock)
    times = read_times(dates + " " + clocks, title, table.place, locale)
    return times._replace(points=times.points + days) if times.is_calendar else times


def read_durations(table: Table, index: int, locale: Locale) -> RowTimes:
    (text, days), title = _clock_text(table, index), table.title(index)
    if text.str.contains("^[0-9]{4}-").any():
        cause = " A workbook cannot hold a date before 1900: write such dates as text." if table.is_workbook else ""
        raise bad_cell("bad_time", table.place(0), title, text[0], f"has no date, though later rows do.{cause}")
    times = read_times("1970-01-01 " + text, title, table.place, locale)
    note = Note("time_format", f"The times in {title} have no date, and were read as seconds since midnight.")
    return RowTimes((times.points + days) / US_PER_SECOND, notes=(note,), absent=times.absent)
