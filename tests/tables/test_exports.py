"""Exports of banks, dashboards and spreadsheets, imitated. Each must give what a plain file of its values would."""

import numpy as np
import pandas as pd
import pytest

from service.errors import Unanswerable
from tests.times.files import codes, instants, read

DAYS = [f"2024-01-{day:02}" for day in range(1, 13)]
MONTHS = list(pd.date_range("2021-01", periods=12, freq="MS").strftime("%b"))


def dated(cells, header="date;amount"):
    return header + "\n" + "".join(f"{day};{cell}\n" for day, cell in zip(DAYS, cells.split("|"), strict=False))


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        ("1,5 D|2,5 C|0|3 D", [-1.5, 2.5, 0, -3], None),
        ("1.5DR|2.5CR|NA|3DR", [-1.5, 2.5, np.nan, -3], None),
        ("1.200,50 S|2,5 H|3 S", [-1200.5, 2.5, -3], None),
        ("$1.5 Dr.|$2.5 Cr.|$3 Dr.", [-1.5, 2.5, -3], "$"),
        ("1,5 € S|2,5 € H|3 € H", [-1.5, 2.5, 3], "€"),
        ("-1,5 D|2,5 C|-3 D", [-1.5, 2.5, -3], None),
        ("1.5|2.5 CR|3", [1.5, -2.5, 3], None),
        ("1.5 DR|2.5|3", [-1.5, 2.5, 3], None),
        ("1.5 C|2.5 C|3 C", [1.5, 2.5, 3], "C"),
        ("1.5 A|2.5 C|3 D", [1.5, 2.5, 3], None),
        (" $1.50 | $-   | $(3.00)", [1.5, 0, -3], "$"),
        ("1,50 €| -   € |3,00 €", [1.5, 0, 3], "€"),
        ("2.5K req/s|974 req/s|1.5 Mil req/s", [2500, 974, 1.5e6], "req/s"),
        ("$2.5K|$974|$1.5M", [2500, 974, 1.5e6], "$"),
        ("2.5 Mio. €|3 Mio. €|4 Mio. €", [2.5, 3, 4], "Mio. €"),
        ("1.5|unavailable|unknown|3", [1.5, np.nan, np.nan, 3], None),
    ],
)
def test_what_stands_beside_an_amount(cells, values, unit):
    series = read(dated(cells))
    np.testing.assert_array_equal(series.values, values)
    assert series.unit == unit


@pytest.mark.parametrize("cells", ["1.5 D|2.5|3", "1.5 DR|2.5 CR|3", "1.5 S|2.5|3 H"])
def test_marks_that_may_be_signs_are_never_dropped(cells):
    with pytest.raises(Unanswerable, match="debit or a credit"):
        read(dated(cells))


def test_a_column_of_marks_signs_its_own_amounts():
    statement = dated("5;S;95|7;H;102|2;S;100", "date;amount;S/H;balance")
    assert read(statement, "amount").values.tolist() == [-5, 7, -2]
    assert read(statement, "balance").values.tolist() == [95, 102, 100]
    assert read(dated("Af;5|Bij;7|Af;2", "date;Af Bij;amount")).values.tolist() == [-5, 7, -2]
    assert read(dated("5;C|7;D|2;C|" * 3 + "1;C|1;E", "date;v;grade"), "v").values.min() > 0


@pytest.mark.parametrize(("total", "row"), [("Total,66", 0), (",66,Grand total", 0), ("Subtotal,15", 6)])
def test_totals_above_or_among_the_rows(total, row):
    lines = [f"{day},{at}" for at, day in enumerate(DAYS)]
    series = read("\n".join(["date,v", *lines[:row], total, *lines[row:]]))
    assert series.values.tolist() == list(range(12))
    assert codes(series) & {"summary_rows", "preamble_skipped"}


def test_a_printed_table_of_years_that_starts_in_march():
    def line(first, cells):
        return f"{first:4}" + "".join(f"{cell:>4}" for cell in cells) + "\n"

    rows = [
        line("", MONTHS),
        line(1949, ["", "", *range(10)]),
    ]
    rows += [line(1950 + year, range(10 + 12 * year, min(22 + 12 * year, 50))) for year in range(4)]
    series = read("".join(rows)).trimmed()
    assert (series.values.tolist(), series.data.start) == (list(range(50)), "1949-03-01")
    with pytest.raises(Unanswerable, match="spaces do not show which is missing"):
        read("".join(" ".join(row.split()) + "\n" for row in rows))


@pytest.mark.parametrize("subtotal", ["999", ""])
@pytest.mark.parametrize("quarters", [False, True])
@pytest.mark.parametrize("first", [0, 9])
def test_a_pivot_table_with_years_above_their_months(subtotal, quarters, first):
    lines = ["Row Labels,Sum of Sales"]
    for at in range(first, 36):
        lines += [f"{2021 + at // 12},{subtotal}"] if at % 12 == 0 or at == first else []
        lines += [f"Qtr{at % 12 // 3 + 1},{subtotal}"] if quarters and at % 3 == 0 else []
        lines.append(f"{MONTHS[at % 12]},{at}")
    series = read("\n".join([*lines, "Grand Total,630"]))
    assert (series.values.tolist(), series.data.end, series.data.step) == (list(range(first, 36)), "2023-12-01", "P1M")


@pytest.mark.parametrize("start", ["00:00", "00:30"])
def test_a_row_for_each_day_and_a_column_for_each_half_hour(start):
    times = pd.date_range(f"2024-01-01 {start}", periods=48 * 12, freq="30min")
    frame = pd.DataFrame(np.arange(48 * 12).reshape(12, 48), pd.Index(DAYS, name="date"), times[:48].strftime("%H:%M"))
    series = read(frame[::-1].to_csv())
    assert (instants(series.time), series.values.tolist()) == (list(times), list(range(48 * 12)))
    assert read(frame.to_csv(), "12:00").data.step == "P1D"


def test_a_column_of_a_later_table_is_refused_with_word_of_that_table():
    with pytest.raises(Unanswerable, match="another table"):
        read(dated("1|" * 11 + "2") + "\n" + dated("3|4|5", "date;other"), "other")


def test_a_bad_label_in_a_pivot_table_does_not_make_values_of_its_subtotals():
    lines = ["2021,66", *(f"{month},{at}" for at, month in enumerate(MONTHS))]
    with pytest.raises(Unanswerable, match="is not a time"):
        read("\n".join(["Row Labels,Sales", *lines]).replace("Feb", "Fbe"))
