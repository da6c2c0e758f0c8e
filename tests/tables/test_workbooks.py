"""xlsx: which sheet is read, and what calamine alone would get wrong."""

import io
import re
from datetime import datetime, time, timedelta

import numpy as np
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from service.errors import Refusal
from service.settings import Limits
from service.tables.formats.workbook.guard import guarded
from tests.tables.samples import DAYS, LIMITS, codes, read, read_all, rewritten, workbook

DATA = [("date", "v"), *((day, at / 3) for at, day in enumerate(DAYS))]
CODE_LIST = [("Dimension", "Position", "Label"), *(("Area", at, f"Land {at}x") for at in range(30))]
ACROSS = [("TIME", "2022-01", "2022-02", "2022-03"), ("Land 1x", 1, 2, 3), ("Land 2x", 4, 5, 6)]
STYLES = {
    "plain": lambda xml: xml,
    "a false size": lambda xml: re.sub(rb'dimension ref="[^"]*"', b'dimension ref="A1:B71"', xml),
    "no size": lambda xml: re.sub(rb"<dimension[^>]*>", b"", xml),
    "single quotes": lambda xml: re.sub(rb'<c r="(\w+)"', rb"<c  r = '\1'", xml),
    "prefixes": lambda xml: (
        re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x=") if b"sheetData" in xml else xml
    ),
    "strict": lambda xml: xml.replace(
        b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml"
    ).replace(b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/officeDocument"),
}


def written(write, **options):
    with xlsxwriter.Workbook(saved := io.BytesIO(), options) as book:
        write(book.add_worksheet())
    return saved.getvalue()


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("stray", ["XFD1", "XFD1048576", "C1048576"])
def test_a_stray_cell_does_not_reach_calamine(stray, style):
    book = rewritten(workbook({stray: "x"}, data=DATA), STYLES[style])
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(guarded(book, LIMITS)[0]))
    assert sheet.get_sheet_by_index(0, load_merged_cells=False).end == (70, 1)
    series = read(book)
    np.testing.assert_allclose(series.values, np.arange(70) / 3, rtol=1e-15)
    assert codes(series) == {"stray_cells"}


def test_cells_need_not_give_their_places():
    book = rewritten(workbook(data=DATA), lambda xml: re.sub(rb'<c r="\w+"', b"<c", xml))
    assert read(book).n == 70


def test_a_position_counts_from_column_a():
    assert read(workbook(data=[(None, *row, 7) for row in DATA]), "3").column == "v"


@pytest.mark.parametrize("title", [{}, {"A1": "Sales"}])
def test_a_total_is_left_out_of_a_table_that_starts_in_column_b(title):
    rows = [(), (), (None, "item", "v"), (None, "a", 1), (None, "b", 2), (None, "Total", 3)]
    assert read(workbook(title, data=rows)).values.tolist() == [1, 2]


def test_a_name_is_looked_for_in_the_data_and_not_in_a_list_of_codes():
    book = workbook(codes=CODE_LIST, first=ACROSS, second=DATA)
    assert read(book, "Land 2x").values.tolist() == [4, 5, 6]
    assert read(book, "v").n == read_all(book, ["v"])["v"].n == 70
    with pytest.raises(Refusal, match="No column is named"):
        read(book, "Land 9x")


def test_a_date_cell_and_a_time_cell():
    rows = [(datetime(2024, 5, 13 + at // 24), time(at % 24), at) for at in range(40)]
    series = read(workbook(data=[("Date", "Time", "kWh"), *rows]))
    assert (series.n, series.data.step, series.data.end) == (40, "PT1H", "2024-05-14T15:00:00")


def test_durations_of_a_day_or_more():
    book = workbook(data=[("date", "spent"), *((day, timedelta(hours=9 * at)) for at, day in enumerate(DAYS))])
    np.testing.assert_array_equal(read(book, "spent").values, np.arange(70) * 9 * 3600)
    series = read(workbook(data=[("elapsed", "v"), *((timedelta(hours=2 * at), at) for at in range(70))]))
    assert (series.n, series.data.step) == (70, 7200)


@pytest.mark.parametrize("placeholder", [0, ""])
def test_formulas_that_were_never_calculated(placeholder):
    def write(sheet):
        sheet.write_row(0, 0, ["units", "given", "revenue"])
        for row in range(1, 20):
            sheet.write(row, 0, row * 7 % 5)
            sheet.write_formula(row, 1, f"=A{row + 1}*2", None, row * 7 % 5 * 2)
            sheet.write_formula(row, 2, f"=A{row + 1}*3", None, placeholder)

    found = read_all(written(write))
    assert (found["given"].values == 2 * found["units"].values).all()
    assert found["revenue"].code == "uncalculated_formula"


@pytest.mark.parametrize("asks", [b' fullCalcOnLoad="1"', b""])
def test_one_formula_with_no_result_is_not_a_gap(asks):
    book = rewritten(workbook({"B30": "=B29+1"}, data=DATA), lambda xml: xml.replace(b' fullCalcOnLoad="1"', asks))
    with pytest.raises(Refusal, match=r"row 30 .* never calculated"):
        read(book)


def test_zeros_that_a_spreadsheet_calculated_are_values():
    book = written(lambda sheet: sheet.write_column(0, 0, ["v", "=1-1", "=2-2", "=3-3"]))
    assert read(rewritten(book, lambda xml: xml.replace(b' fullCalcOnLoad="1"', b""))).values.tolist() == [0, 0, 0]


def test_a_long_shared_string_counts_for_each_cell_that_has_it():
    def book(copies):
        return written(
            lambda sheet: [sheet.write_column(0, 0, range(300)), sheet.write_column(0, 1, ["x" * 9000] * copies)]
        )

    limits = Limits(max_body_bytes=1_000_000)
    assert guarded(book(1), limits)[1] == ()
    with pytest.raises(Refusal, match="bytes of text"):
        guarded(book(300), limits)
