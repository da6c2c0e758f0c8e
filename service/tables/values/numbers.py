"""A column of cells as numbers. One decimal mark and one unit hold for the whole column."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.domain.series.series import extent
from service.errors import Unanswerable
from service.tables.structure.cells import CURRENCY_PATTERN, GROUPING, MISSING, UNIT_PATTERN
from service.tables.table import Column, Place, as_text, bad_cell
from service.tables.values.units import Units, common_unit

_BARE = r"^[-+]?[.,]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?$"
_DECORATED = (
    rf"^(?P<sign>[-+]?)(?P<currency>{CURRENCY_PATTERN})?\s*(?P<inner_sign>-?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,_]*[0-9])?\.?(?:[eEdD][-+]?[0-9]+)?)(?P<last_sign>-?)"
    rf"(?P<suffix> ?{UNIT_PATTERN})?$"
)
_SENTINELS = frozenset([-99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999])
_LIKE_A_CODE = re.compile(r"-?(9{2,}(\.9+)?|[1-9]00+|8{3,}|3276[78]|65535)|-[19]|-9\.9+").fullmatch


def _written_with(decimal: str) -> str:
    """The numbers that have a given decimal mark; the other mark may group thousands, or lakhs."""
    group = "[,_]" if decimal == "." else "[._]"
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    return rf"^[-+]?(?:{whole})(?:[{decimal}][0-9]*)?(?:[eE][-+]?[0-9]+)?$"


_WITH_POINT, _WITH_COMMA = _written_with("."), _written_with(",")
_FITS_POINT, _FITS_COMMA = re.compile(_WITH_POINT).match, re.compile(_WITH_COMMA).match


class Numbers(NamedTuple):
    values: Floats
    unit: str | None = None
    notes: tuple[Note, ...] = ()


class Locale:
    """What the rest of a file says about a column such as 1,234 that cannot settle its own decimal mark."""

    def __init__(self, samples: Sequence[Sequence[str]] = (), delimiter: str | None = None) -> None:
        self._cells = [cell for sample in samples[:50] for cell in sample]
        self.delimiter = delimiter
        suspect = delimiter == ";" or "," in "".join(self._cells)
        self.points_may_group = suspect and (self.decimal == "," or (self.decimal is None and delimiter == ";"))

    @property
    def decimal(self) -> str | None:
        marks = set(map(decimal_mark, self._cells)) - {None}
        return marks.pop() if len(marks) == 1 else None


def decimal_mark(cell: str) -> str | None:
    """The decimal mark that one cell proves, if any."""
    point, comma = bool(_FITS_POINT(cell)), bool(_FITS_COMMA(cell))
    return None if point == comma or len(cell) == 1 else "." if point else ","


def plain_floats(text: pl.Series) -> Floats | None:
    """The column, if each cell is a number as programs write it or a mark for missing."""
    floats = text.cast(pl.Float64, strict=False)
    if floats.null_count() > text.null_count():
        text = text.str.strip_chars()
        floats = text.cast(pl.Float64, strict=False)
        if not text.filter(floats.is_null()).str.contains(MISSING).all():
            return None
    return floats.to_numpy()


class _Cells(NamedTuple):
    """The text of a column, for messages that name a cell."""

    text: pl.Series
    title: str
    place: Place

    def refusal(self, where: pl.Series, problem: str, code: str = "not_a_number") -> Unanswerable:
        row = int(where.arg_true()[0])
        return bad_cell(code, self.place(row), self.title, self.text[row], problem)

    def require(self, where_wrong: pl.Series) -> None:
        if where_wrong.any():
            problem = "is neither a number nor a mark for missing. Correct the cell, or empty it to leave a gap."
            raise self.refusal(where_wrong, problem)


def _undecorated(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The signed digits of each cell, null where it has none, and its currency or suffix."""
    text = text.str.replace_all(r"[\u2212\u2013]", "-").str.replace_all(r"\s+", " ")
    for _ in range(2):  # a match takes the digit that the next one starts with
        text = text.str.replace_all(rf"([0-9])[{GROUPING}]([0-9]{{3}})", "${1}_${2}")
    text = text.str.replace(r"^([^0-9(]*)\(([^()]*[0-9][^()]*)\)([^0-9]*)$", "-${1}${2}${3}")
    checkpoint()
    parts = text.str.extract_groups(_DECORATED).struct.unnest()
    sign = parts["sign"] + parts["inner_sign"] + parts["last_sign"]
    digits = sign + parts["digits"].str.replace("[dD]", "e")
    return digits, parts["currency"].fill_null("") + parts["suffix"].fill_null("")


def _unsettled_mark(digits: pl.Series, cells: _Cells, locale: Locale) -> tuple[str, tuple[Note, ...]]:
    """The decimal mark of a column in which every separator is followed by three digits."""
    mark = "," if digits.str.contains(",", literal=True).any() else "."
    marked = digits.str.contains(mark, literal=True)
    if not marked.any() or (mark == "." and not locale.points_may_group):
        return ".", ()
    # Fixed decimals would give every cell a separator, and trimmed ones would give some fewer than three digits.
    some_bare = (~marked & (digits != "0")).any()
    if locale.decimal:
        decimal, reason = locale.decimal, "as in the file's other columns"
    elif locale.delimiter == ";" and not some_bare:
        decimal, reason = mark, "though it could separate thousands"
    elif mark == "," and locale.delimiter == "," and some_bare:
        decimal, reason = ".", "since the numbers without one are whole"
    else:
        problem = (
            f"could have a decimal mark or a thousands separator, and no other cell settles it. "
            f"Remove the thousands separators, or write decimals {'with a point' if mark == ',' else 'to four places'}."
        )
        raise cells.refusal(marked, problem, "ambiguous_number")
    role = "the decimal mark" if decimal == mark else "a thousands separator"
    return decimal, (Note("decimal_mark_assumed", f"In {cells.title}, '{mark}' was read as {role}, {reason}."),)


def _from_digits(digits: pl.Series, cells: _Cells, locale: Locale) -> tuple[Floats, tuple[Note, ...]]:
    point, comma = digits.str.contains(_WITH_POINT), digits.str.contains(_WITH_COMMA)
    cells.require(~point & ~comma)
    notes: tuple[Note, ...] = ()
    if point.all() and comma.all():
        decimal, notes = _unsettled_mark(digits, cells, locale)
    else:
        decimal = "." if point.sum() >= comma.sum() else ","
        if (wrong := ~(point if decimal == "." else comma)).any():
            problem = f"does not have the decimal mark of the other cells, '{decimal}'. Use one mark throughout."
            raise cells.refusal(wrong, problem)
        if decimal == ",":
            notes = (Note("decimal_comma", f"In {cells.title}, the comma was read as the decimal mark."),)
        elif digits.str.contains(",", literal=True).any():
            notes = (Note("thousands_separator", f"In {cells.title}, the comma was read as a thousands separator."),)
    checkpoint()
    plain = digits.str.replace_many(["_", decimal, "," if decimal == "." else "."], ["", ".", ""])
    floats = plain.cast(pl.Float64, strict=False)
    cells.require(floats.is_null() & digits.is_not_null())
    return floats.to_numpy(), notes


def _in_one_unit(values: Floats, suffixes: pl.Series, cells: _Cells) -> tuple[Floats, Units]:
    # Zero is the same in any unit, and is often written without one.
    counted = pl.Series(~np.isnan(values)) & ((suffixes != "") | pl.Series(values != 0))
    counts = suffixes.filter(counted).alias("suffix").value_counts().sort("count", "suffix", descending=True)
    units = common_unit(dict(counts.head(50).iter_rows()), cells.title)
    factors = suffixes.replace_strict(units.factors, default=None, return_dtype=pl.Float64)
    wrong = factors.is_null() & counted
    if units.name is None:
        cells.require(wrong)
    elif wrong.any():
        raise cells.refusal(wrong, f"is not in the unit of the other cells, {units.name}. Use one unit.", "mixed_units")
    with np.errstate(over="ignore"):
        values = values * factors.fill_null(1.0).to_numpy()
    if units.name is None:
        _require_billions(values, suffixes, counted, cells)
    return values, units


def _require_billions(values: Floats, suffixes: pl.Series, counted: pl.Series, cells: _Cells) -> None:
    """Refuse a B that would lie nearer to the other cells as bytes."""
    in_b = (suffixes.str.strip_chars() == "B").fill_null(False) & counted
    others = (suffixes != "").fill_null(False) & counted & ~in_b
    if in_b.any() and others.any():
        billions, rest = (float(np.median(np.abs(values[rows.to_numpy()]))) for rows in (in_b, others))
        if billions > rest * 1e9**0.5:
            problem = "could be in billions or in bytes. Write plain numbers, or units such as kB and MiB."
            raise cells.refusal(in_b, problem, "ambiguous_number")


def _from_text(cells: _Cells, locale: Locale) -> Numbers:
    text = cells.text.str.strip_chars()
    text = text.set(text.str.contains(MISSING).fill_null(True), None)
    if text.str.contains(_BARE).all():
        values, notes = _from_digits(text, cells, locale)
        return Numbers(values, None, notes)
    digits, suffixes = _undecorated(text)
    cells.require(digits.is_null() & text.is_not_null())
    values, notes = _from_digits(digits, cells, locale)
    values, units = _in_one_unit(values, suffixes, cells)
    return Numbers(values, units.name, notes + units.notes)


def read_numbers(column: Column, title: str, place: Place, locale: Locale) -> Numbers:
    """Numbers with NaN at gaps, or a refusal that names the first cell that is neither."""
    if isinstance(column, np.ndarray):
        return Numbers(column)
    text = as_text(column)
    if not locale.points_may_group and (floats := plain_floats(text)) is not None:
        return Numbers(floats)
    return _from_text(_Cells(text, title, place), locale)


def checked(numbers: Numbers, title: str, place: Place) -> Numbers:
    """Refuse infinity, and make gaps of a code for missing, such as -999, that lies far outside the other values."""
    values = np.ascontiguousarray(numbers.values)
    _, low, high = extent(values)
    if low == -np.inf or high == np.inf:
        row = int(np.isinf(values).argmax())
        problem = "is not a finite number. Correct the cell, or empty it to leave a gap."
        raise bad_cell("not_a_number", place(row), title, float(values[row]), problem)
    if (code := low) in _SENTINELS:
        rest = np.where(values == code, np.nan, values)
        count, least, greatest = extent(rest)
        if count >= 5 and least - code > max(greatest - least, abs(code)) / 2:
            message = f"In {title}, {code:g} was read as a mark for missing: it lies far outside the other values."
            return Numbers(rest, numbers.unit, (*numbers.notes, Note("missing_code", message)))
    notes = numbers.notes
    for code in (low, high):
        if _LIKE_A_CODE(f"{code:.9g}") and _stands_apart(values, code):
            message = f"In {title}, {code:g} was kept as a value, but may be a mark for missing. If so, remove it."
            notes += (Note("possible_missing_code", message),)
    return Numbers(values, numbers.unit, notes)


def _stands_apart(values: Floats, code: float) -> bool:
    """Whether an extreme is further from the other values than they span, or is the one negative value."""
    coded = values == code
    count, least, greatest = extent(values[~coded])
    if count < 5 or least == greatest or (coded.sum() < 2 and "99" not in str(code)):
        return False
    return max(least - code, code - greatest) > greatest - least or (code < -1 and least >= 0)
