"""A column of cells as numbers. One decimal mark and one unit hold for the whole column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.domain.numerics.kernels import Floats
from service.domain.results import Note
from service.errors import Unanswerable
from service.tables.structure.cells import CURRENCY_PATTERN, MISSING, NUMBER, UNCALCULATED, kind_of
from service.tables.table import SAMPLED, Column, Mask, Place, as_text, bad_cell
from service.tables.values.digits import proven_marks
from service.tables.values.readings import Readings, readings_of
from service.tables.values.signs import pair_of, signed, split_mark
from service.tables.values.units import common_unit

_IS_CURRENCY_OR_NONE = re.compile(rf" ?({CURRENCY_PATTERN})?").fullmatch
_MOST_SAMPLED_COLUMNS = 50
_MOST_SUFFIXES = 50
# Halfway between a number and a billion times it, by ratio.
_NEARER_WITHOUT_BILLIONS = 1e9**0.5


class Numbers(NamedTuple):
    values: Floats
    unit: str | None = None
    notes: tuple[Note, ...] = ()


class Locale:
    """What the rest of a file says about a column such as 1,234 that cannot settle its own decimal mark."""

    def __init__(self, samples: Sequence[Sequence[str]] = (), delimiter: str | None = None) -> None:
        cells = {cell for sample in samples[:_MOST_SAMPLED_COLUMNS] for cell in sample}
        self._cells, self.delimiter = cells, delimiter
        if delimiter == ";":
            self.points_may_group = self.decimal != "."
        else:
            self.points_may_group = "," in "".join(cells) and self.decimal == ","

    @cached_property
    def decimal(self) -> str | None:
        marks = proven_marks(self._cells)
        return marks.pop() if len(marks) == 1 else None


def plain_floats(text: pl.Series, with_marks: bool = True) -> Floats | None:
    """The column, if each cell is a number as programs write it or, `with_marks`, a mark for missing."""
    if any("," in (cell or "") for cell in text[:SAMPLED].to_list()):
        return None
    floats = text.cast(pl.Float64, strict=False)
    if floats.null_count() == text.null_count():
        return floats.to_numpy()
    if not with_marks:
        return None
    values = floats.to_numpy(writable=True)
    unread = np.isnan(values)
    if kind_of(text[int(unread.argmax())] or "") == NUMBER:  # written in some other way, as in 1,5 or 12%
        return None
    others = text.filter(unread).str.strip_chars()
    floats = others.cast(pl.Float64, strict=False)
    values[unread] = floats.to_numpy()
    return values if others.filter(floats.is_null()).str.contains(MISSING).all() else None


def _commonest(codes: NDArray[np.uint32]) -> dict[int, int]:
    if len(codes) and (codes == codes[0]).all():
        return {int(codes[0]): len(codes)}
    distinct, counts = np.unique(codes, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:_MOST_SUFFIXES]
    return dict(zip(distinct[order].tolist(), counts[order].tolist(), strict=True))


@dataclass(frozen=True)
class _Column:
    """The readings of one column, and what is needed to choose among them and to name a cell."""

    cells: Readings
    title: str
    place: Place
    locale: Locale

    def refusal(self, where: Mask, problem: str, code: str = "not_a_number") -> Unanswerable:
        row = int(where.argmax())
        return bad_cell(code, self.place(row), self.title, self.cells.text[row], problem)

    def require_numbers(self, wrong: Mask) -> None:
        if not wrong.any():
            return
        if self.cells.text[int(wrong.argmax())] == UNCALCULATED:
            problem = "was never calculated. Open the workbook in a spreadsheet and save it, so that its formulas are."
            raise self.refusal(wrong, problem, "uncalculated_formula")
        problem = "is neither a number nor a mark for missing. Correct the cell, or empty it to leave a gap."
        raise self.refusal(wrong, problem)

    def _unsettled_mark(self) -> tuple[str, tuple[Note, ...]]:
        """The decimal mark where either fits every cell, since each separator is followed by three digits."""
        cells, locale = self.cells, self.locale
        marked = cells.filled & (cells.with_point != cells.with_comma)
        # A mark that groups gives a larger number than it does as the decimal mark.
        mark = "," if (np.abs(cells.with_point) > np.abs(cells.with_comma)).any() else "."
        if not marked.any() or (mark == "." and not locale.points_may_group):
            return ".", ()
        # Fixed decimals would give every cell a separator, and trimmed ones would give some fewer than three digits.
        some_bare = (cells.filled & ~marked & (cells.with_point != 0)).any()
        if locale.decimal:
            decimal, reason = locale.decimal, "as in the file's other columns"
        elif locale.delimiter == ";" and not some_bare:
            decimal, reason = mark, "though it could separate thousands"
        elif mark == "," and locale.delimiter == "," and some_bare:
            decimal, reason = ".", "since the numbers without one are whole"
        else:
            decimals = "with a point" if mark == "," else "to four places"
            problem = "could have a decimal mark or a thousands separator, and no other cell settles it. "
            problem += f"Remove the thousands separators, or write decimals {decimals}."
            raise self.refusal(marked, problem, "ambiguous_number")
        role = "the decimal mark" if decimal == mark else "a thousands separator"
        return decimal, (Note("decimal_mark_assumed", f"In {self.title}, '{mark}' was read as {role}, {reason}."),)

    def decimal_mark(self) -> tuple[str, tuple[Note, ...]]:
        cells = self.cells
        misfits = {".": cells.filled & np.isnan(cells.with_point), ",": cells.filled & np.isnan(cells.with_comma)}
        self.require_numbers(misfits["."] & misfits[","])
        counts = {mark: np.count_nonzero(wrong) for mark, wrong in misfits.items()}
        if not any(counts.values()):
            return self._unsettled_mark()
        decimal = "." if counts["."] <= counts[","] else ","
        if counts[decimal]:
            problem = f"does not have the decimal mark of the other cells, '{decimal}'. Use one mark throughout."
            raise self.refusal(misfits[decimal], problem)
        if decimal == ",":
            return decimal, (Note("decimal_comma", f"In {self.title}, the comma was read as the decimal mark."),)
        if cells.has_comma:
            message = f"In {self.title}, the comma was read as a thousands separator."
            return decimal, (Note("thousands_separator", message),)
        return decimal, ()

    def _negative_mark(self, marks: set[str], marked: Mask) -> str | None:
        """Which of the marks on the amounts stands for a minus sign; None if they are units or flags."""
        pair, words = pair_of(marks - {""}), {mark.lower() for mark in marks}
        if pair is None or len(words) < 2:
            return None
        if "" not in words:
            return pair[0]
        # Where only one kind of amount is marked, it is the negative one, as CR is on a bill.
        if len(words) == 2 and len(mark := max(words)) > 1:
            return mark
        problem = "may be marked as a debit or a credit, though other amounts have no mark. "
        raise self.refusal(
            marked, problem + "Write negative amounts with a minus sign, and no marks.", "ambiguous_number"
        )

    def with_signs(self, values: Floats) -> Numbers:
        """The values in one unit, once any debit and credit marks have become signs."""
        cells = self.cells
        if cells.spellings == [""]:
            return Numbers(values)
        amounts = cells.filled & (values != 0)
        parts = {code: split_mark(cells.spellings[code]) for code in _commonest(cells.suffixes[amounts])}
        marks = {code: mark for code, (_, mark) in parts.items() if mark}
        # Beside anything but a currency, C and D are units or grades of quality.
        if not marks or not all(_IS_CURRENCY_OR_NONE(rest) for rest, _ in parts.values()):
            return self.in_one_unit(values)
        negative = self._negative_mark({mark for _, mark in parts.values()}, np.isin(cells.suffixes, list(marks)))
        if negative is None:
            return self.in_one_unit(values)
        codes = [code for code, mark in marks.items() if mark.lower() == negative]
        values, notes = signed(values, np.isin(cells.suffixes, codes), marks[codes[0]], self.title)
        rests = [split_mark(spelling)[0] for spelling in cells.spellings]
        spellings, recoded = np.unique(rests, return_inverse=True)
        unmarked = replace(cells, suffixes=recoded.astype(np.uint32)[cells.suffixes], spellings=spellings.tolist())
        numbers = replace(self, cells=unmarked).in_one_unit(values)
        return numbers._replace(notes=notes + numbers.notes)

    def in_one_unit(self, values: Floats) -> Numbers:
        suffixes, spellings = self.cells.suffixes, self.cells.spellings
        if spellings == [""]:
            return Numbers(values)
        # Zero is the same in any unit, and is often written without one. The empty spelling sorts first.
        counted = self.cells.filled
        if spellings[0] == "":
            counted = counted & ((suffixes != 0) | (values != 0))
        found = _commonest(suffixes[counted])
        units = common_unit({spellings[code]: count for code, count in found.items()}, self.title)
        if len(found) == 1 and list(units.factors.values()) == [1.0]:
            return Numbers(values, units.name, units.notes)
        factors = np.where(counted, np.nan, 1.0)
        for code in found:
            factors[counted & (suffixes == code)] = units.factors.get(spellings[code], np.nan)
        if (wrong := counted & np.isnan(factors)).any():
            if units.name is None:
                self.require_numbers(wrong)
            problem = f"is not in the unit of the other cells, {units.name}. Use one unit."
            raise self.refusal(wrong, problem, "mixed_units")
        with np.errstate(over="ignore"):
            values = values * factors
        if units.name is None and (in_billions := counted & (factors == 1e9)).any():
            self._require_billions(values, in_billions, counted & ~in_billions)
        return Numbers(values, units.name, units.notes)

    def _require_billions(self, values: Floats, in_billions: Mask, others: Mask) -> None:
        """Refuse a B that would lie nearer to the other cells as bytes, or as a flag."""
        if not others.any():
            return
        typical, usual = (float(np.median(np.abs(values[rows]))) for rows in (in_billions, others))
        if typical > usual * _NEARER_WITHOUT_BILLIONS:
            problem = "could be in billions or in bytes, or have a flag. Write plain numbers, or units such as kB."
            raise self.refusal(in_billions, problem, "ambiguous_number")

    def with_bounds(self, numbers: Numbers) -> Numbers:
        """A cell below a positive limit is half of it, the usual stand-in for an amount too small to measure."""
        below, above, values = self.cells.below, self.cells.above, numbers.values
        if not (count := np.count_nonzero(below | above)):
            return numbers
        message = f"In {self.title}, cells that give only a bound: {count}. "
        message += "One below a positive bound was read as half of it, and any other as the bound."
        values = np.where(below & (values > 0), values / 2, values)
        return Numbers(values, numbers.unit, (*numbers.notes, Note("bounded_values", message)))


def read_numbers(column: Column | Readings, title: str, place: Place, locale: Locale) -> Numbers:
    """Numbers with NaN at gaps, or a refusal that names the first cell that is neither."""
    if isinstance(column, np.ndarray):
        return Numbers(column)
    if not isinstance(column, Readings):
        text = as_text(column)
        if not locale.points_may_group and (floats := plain_floats(text)) is not None:
            return Numbers(floats)
        column = readings_of(text)
    reader = _Column(column, title, place, locale)
    decimal, notes = reader.decimal_mark()
    numbers = reader.with_bounds(reader.with_signs(column.with_point if decimal == "." else column.with_comma))
    return numbers._replace(notes=notes + numbers.notes)
