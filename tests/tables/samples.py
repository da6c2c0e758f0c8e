"""Building small files, and reading them."""

import io
import zipfile
from datetime import date, timedelta

import numpy as np
import openpyxl

from service.settings import Limits
from service.tables import read_table, select, select_many

LIMITS = Limits()
GAP = np.nan
DAYS = [date(2024, 1, 1) + timedelta(day) for day in range(70)]


def table(body, limits=LIMITS, **options):
    return read_table(body.encode() if isinstance(body, str) else body, limits, **options)


def read(body, column=None, limits=LIMITS, **options):
    return select(table(body, limits, **options), limits, column, None, ())


def read_all(body, columns=None, limits=LIMITS):
    return select_many(table(body, limits), limits, columns, None, ())


def codes(series):
    return {note.code for note in series.notes}


def workbook(cells=(), **sheets):
    """Sheets of rows, by name. `cells` are put in the last one, by reference."""
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    for reference, value in dict(cells).items():
        sheet[reference] = value
    book.save(saved)
    return saved.getvalue()


def rewritten(book, change):
    """A workbook with a function applied to the bytes of each part."""
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as source, zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, change(source.read(name)))
    return saved.getvalue()
