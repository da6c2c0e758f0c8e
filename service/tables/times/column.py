"""A column of cells as times. The whole column settles what one cell leaves open."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.domain.series.step import US_PER_DAY, US_PER_HOUR, US_PER_MINUTE, US_PER_SECOND
from service.domain.series.timing import LEAST_EPOCH, LEAST_EPOCH_MILLISECONDS
from service.tables.grouping import Shapes
from service.tables.structure.cells import DATE, MISSING, NUMBER, kinds_of
from service.tables.table import Column, Mask, Place, Rows, as_text, bad_cell
from service.tables.times.codes import decoded
from service.tables.times.order import NOT_A_TIME, check_short_years, readings_of, settled
from service.tables.times.spellings import in_digits
from service.tables.times.stamps import NO_OFFSET, YEAR_FIRST, Integers, Stamps
from service.tables.values.numbers import Locale, read_numbers

# The least number that is taken for each unit (from 1973 in seconds), and the unit in microseconds.
_EPOCH_UNITS = (
    (LEAST_EPOCH, "seconds", 1e6),
    (LEAST_EPOCH_MILLISECONDS, "milliseconds", 1e3),
    (1e14, "microseconds", 1),
    (1e17, "nanoseconds", 1e-3),
)
_EARLIEST, _LATEST = -6e16, 2.5e17  # microseconds, within the years 1 to 9999
_SPREADSHEET_1970, _SPREADSHEET_2050 = 25_569, 54_789
_SPREADSHEET_DAYS = 3000, 80_000  # 1908 to 2119
# Five decimals of a day are within this many minutes. One number in fifty is so by chance, so it takes a few.
_MINUTE_ROUNDING, _FEWEST_ENDLESS = 0.01, 3
_SHORT_YEAR = r"^\s*[0-9]{1,2}[-/.][0-9]+[-/.][0-9]{2}($|[^0-9])"
_YEAR_ROW = r"(?i)^\s*[0-9]{4}( (m13|q05|s03|a01|annual)|jj00)?[\s*]*$"
_MAY_SUM_UP = r"(?i)^\s*[0-9]{4}([\s*]*$|[- ]?[a-z])"
_QUARTER_ROW = r"(?i)^\s*[0-9]{4}[- ]?q0?[1-4][\s*]*$"


class RowTimes(NamedTuple):
    """A time for each row, in the file's order: int64 microseconds since 1970, or float64 plain numbers."""

    points: NDArray[Any]
    utc: bool = False
    notes: tuple[Note, ...] = ()
    absent: Mask | None = None  # rows that have no time
    summaries: Mask | None = None  # rows that sum up others, such as years among months
    step: int | None = None  # in microseconds, where the source vouches for one
    offsets: NDArray[np.int16] | None = None  # minutes east of UTC, where the points were converted from local times

    @property
    def is_calendar(self) -> bool:
        return self.points.dtype.kind == "i"

    def repeats_one_hour(self) -> bool:
        """Whether local times repeat only within one hour of many, as they do when the clocks go back."""
        if not self.is_calendar or self.utc:
            return False
        ordered = np.sort(self.points)
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        return bool(len(repeated) and np.ptp(repeated) < US_PER_HOUR < np.ptp(ordered))

    def as_column(self) -> Stamps | Floats:
        """A column that reads back as these times."""
        if not self.is_calendar:
            return self.points
        if self.offsets is None:
            return Stamps(self.points, np.full(len(self.points), 0 if self.utc else NO_OFFSET, np.int16))
        return Stamps(self.points + self.offsets * np.int64(US_PER_MINUTE), self.offsets)

    def take(self, rows: Rows) -> "RowTimes":
        absent, summaries = (None if mask is None else mask[rows] for mask in (self.absent, self.summaries))
        offsets = None if self.offsets is None else self.offsets[rows]
        return self._replace(points=self.points[rows], absent=absent, summaries=summaries, offsets=offsets)


def _count_days(numbers: Floats) -> bool:
    """Whether fractions show numbers to be a spreadsheet's days: whole minutes, in endless decimals such as .041667."""
    if not (numbers.min() >= _SPREADSHEET_1970 and numbers.max() < _SPREADSHEET_2050):
        return False
    exact = numbers * (US_PER_DAY / US_PER_MINUTE)
    minutes = np.rint(exact)
    # A day has 9 x 160 minutes, so only multiples of 9 give a decimal that ends, as a count of seconds might.
    return bool(np.abs(exact - minutes).max() < _MINUTE_ROUNDING and np.count_nonzero(minutes % 9) >= _FEWEST_ENDLESS)


def _from_numbers(numbers: Floats, title: str, place: Place, expected: str | None) -> RowTimes:
    if (wrong := np.abs(numbers) > 1e100).any():
        row = int(wrong.argmax())
        raise bad_cell("bad_time", place(row), title, float(numbers[row]), NOT_A_TIME)
    absent = np.isnan(numbers)
    if absent.all():
        return RowTimes(numbers, absent=absent)
    if absent.any():
        filled = np.where(absent, numbers[absent.argmin()], numbers)
        return _from_numbers(filled, title, place, expected)._replace(absent=absent)

    def read_as(points: Integers, form: str, utc: bool = False) -> RowTimes:
        return RowTimes(points, utc, (Note("time_format", f"The times in {title} were read as {form}."),))

    if packed := decoded(numbers, expected):
        return read_as(*packed)
    # The middle of the column decides, so that one stray time does not.
    usual = float(np.median(np.abs(numbers[:: len(numbers) // 100 + 1])))
    for least, unit, size in reversed(_EPOCH_UNITS):
        if usual >= least and numbers.min() * size > _EARLIEST and numbers.max() * size < _LATEST:
            return read_as(np.rint(numbers * size).astype(np.int64), f"{unit} since 1970, UTC", utc=True)
    named_as_days = expected == "date" and _SPREADSHEET_DAYS[0] <= numbers.min() <= numbers.max() < _SPREADSHEET_DAYS[1]
    if named_as_days or _count_days(numbers):
        # A spreadsheet keeps a time as a fraction of a day, often saved to fewer digits than a second needs.
        seconds = np.rint((numbers - _SPREADSHEET_1970) * (US_PER_DAY / US_PER_SECOND)).astype(np.int64)
        return read_as(seconds * US_PER_SECOND, "spreadsheet dates, in days since 1899-12-30")
    return RowTimes(numbers)


def _from_stamps(parsed: Stamps, column: Column, title: str, place: Place) -> RowTimes:
    local, offsets = parsed.local, parsed.offsets
    if not len(local) or offsets.max() == NO_OFFSET:
        return RowTimes(local)
    if offsets.min() == offsets.max() == 0:
        return RowTimes(local, utc=True)
    if (bare := offsets == NO_OFFSET).any():
        row = int((bare != (bare.mean() > 0.5)).argmax())
        problem = "differs from the other times in having or lacking a UTC offset. Give one for all or for none."
        raise bad_cell("bad_time", place(row), title, as_text(column)[row], problem)
    instants = local - offsets * np.int64(60 * US_PER_SECOND)
    if not (local % US_PER_DAY).any():
        # Local midnights name days, which a change of the clocks does not make unequal.
        return RowTimes(local, notes=(Note("time_zone", f"The times in {title} are local midnights, read as dates."),))
    return RowTimes(
        instants, True, (Note("time_zone", f"The times in {title} were converted to UTC."),), offsets=offsets
    )


def _grid_step(points: Integers) -> int | None:
    """The longest step that all of a source's series keep. Each starts again where the times go back."""
    distances = np.diff(points)
    return int(np.gcd.reduce(distances[distances > 0])) or None


def _from_dates(cells: Shapes, readings: dict[int, Stamps], title: str, place: Place, expected: str | None) -> RowTimes:
    """`readings` are those of the cells as they stand. If there is none, the cells are first rewritten in digits."""
    text, digits, short_years, notes = cells.text, cells, False, []
    if not readings:
        digits, short_years = in_digits(cells, expected)
        readings = readings_of(digits)
    if (parsed := readings.get(YEAR_FIRST)) is None:
        parsed, order = settled(readings, digits, text, title, place)
        notes.append(Note("date_order", f"The dates in {title} were read {order}."))
        short_years = digits.has(_SHORT_YEAR)
    if short_years:
        notes.append(check_short_years(parsed.local, text, title, place))
    times = _from_stamps(parsed, text, title, place)
    return times._replace(notes=(*notes, *times.notes))


def _summary_rows(cells: Shapes) -> Mask:
    """Rows for years, or years and quarters, that are listed with the shorter periods they sum up."""
    text = cells.text
    if cells.has(_MAY_SUM_UP):
        years, quarters = (text.str.contains(pattern).to_numpy() for pattern in (_YEAR_ROW, _QUARTER_ROW))
        for coarse in (years | quarters, years):
            if 0 < 2 * coarse.sum() < len(text):
                return np.asarray(coarse)
    return np.zeros(len(text), bool)


def _from_text(text: pl.Series, title: str, place: Place, expected: str | None) -> RowTimes:
    text = text.fill_null("") if text.has_nulls() else text
    cells = Shapes(text)
    if readings := readings_of(cells):
        return _from_dates(cells, readings, title, place, expected)
    absent, summaries = cells.where(MISSING), _summary_rows(cells)
    if not (absent.any() or summaries.any()):
        return _from_dates(cells, {}, title, place, expected)
    rows = np.flatnonzero(~(absent | summaries))
    dates = Shapes(text[rows])
    times = _from_dates(dates, readings_of(dates), title, lambda position: place(int(rows[position])), expected)
    points, notes, offsets = np.zeros(len(text), np.int64), times.notes, None
    points[rows] = times.points
    if times.offsets is not None:
        offsets = np.zeros(len(text), np.int16)
        offsets[rows] = times.offsets
    if count := int(summaries.sum()):
        message = f"Rows for whole years or quarters among the shorter periods were left out: {count}."
        notes += (Note("summary_rows", message),)
    return RowTimes(points, times.utc, notes, absent=absent, summaries=summaries, offsets=offsets)


def read_times(column: Column, title: str, place: Place, locale: Locale, expected: str | None = None) -> RowTimes:
    """Times, or a refusal that names a cell.

    `expected` is what numbers likely are: "date", or a period such as "week".
    """
    if isinstance(column, Stamps):
        times = _from_stamps(column, column, title, place)
        return times._replace(step=_grid_step(times.points)) if column.on_grid else times
    if isinstance(column, pl.Series):
        spread = column.gather_every(len(column) // 12 + 1).to_list()
        kinds = kinds_of((cell or "").strip() for cell in spread)
        if DATE in kinds or NUMBER not in kinds:
            return _from_text(column, title, place, expected)
    return _from_numbers(read_numbers(column, title, place, locale).values, title, place, expected)
