"""Text as it comes from a clipboard, or in an encoding other than UTF-8."""

import numpy as np
import pytest

from service.errors import Refusal
from tests.tables.samples import GAP, codes, read


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("18,50; 20,21; 19,75; 21", [18.5, 20.21, 19.75, 21]),
        ("18,50; 20,21; 19,75;\n\n", [18.5, 20.21, 19.75]),
        ("\n18,5, 20,25, 19", [18.5, 20.25, 19]),
        ("1.234,5;2.000,25", [1234.5, 2000.25]),
        ("1.5, 2 3, 4", [1.5, 2, 3, 4]),
        ("1,2,,4", [1, 2, GAP, 4]),
        ("1.5\t\t3\t4\n", [1.5, GAP, 3, 4]),
        ("1 200,5\t\t3,5 \t4", [1200.5, GAP, 3.5, 4]),
        ("Sales\t5\t\t7\r\n", [5, GAP, 7]),
        ("Umsatz, EUR\n18,50\n20,21\n19,75\n", [18.5, 20.21, 19.75]),
        ("Umsatz, netto\n18,50\n20,21\n19,75\n", [18.5, 20.21, 19.75]),
        ("Umsatz, EUR\n1.018,5\n20\n19,75\n", [1018.5, 20, 19.75]),
        ("Umsatz, EUR\n" + "18,5\n20,21\n" * 20, [18.5, 20.21] * 20),
        ("5, 3, 8, 1,\n9, 2, 7, 4\n", [5, 3, 8, 1, 9, 2, 7, 4]),
        ("5, 3, 8, 1\n9, 2, 7, 4\n6, 0", [5, 3, 8, 1, 9, 2, 7, 4, 6, 0]),
        ("1.5 22.25 3\n4 5 6 7\n8 NA 9\n", [1.5, 22.25, 3, 4, 5, 6, 7, 8, GAP, 9]),
        ("1,5; 2,5; 3,5;\n4,5; 5,5", [1.5, 2.5, 3.5, 4.5, 5.5]),
        (" [1] 1.5 2.5\n [3] 3.5\n", [1.5, 2.5, 3.5]),
        ("c(4, NA,\n  6)", [4, GAP, 6]),
        ("array([4. , 5.5])", [4, 5.5]),
        ("[1] 4 5 6", [4, 5, 6]),
    ],
)
def test_one_series(text, values):
    np.testing.assert_array_equal(read(text).values, values)


@pytest.mark.parametrize(
    ("text", "column", "values"),
    [
        ("t, v\n1,50\n2,21\n3,75\n", "v", [50, 21, 75]),
        ("a, b\n4,5\n2,21\n3,7\n", "b", [5, 21, 7]),
        ("1,5,7\n2,6,8\n3,4,9\n4,2", "2", [5, 6, 4, 2]),
        ("7.5 1000 3\n6.5 1020 4\n9.5 1010 2\n8.5 1005", "2", [1000, 1020, 1010, 1005]),
        ("5 3 8\n9 2 7\n6 0 1\n", "2", [3, 2, 0]),
    ],
)
def test_tables_stay_tables(text, column, values):
    np.testing.assert_array_equal(read(text, column).values, values)


@pytest.mark.parametrize(
    "name", ["Takings (£)", "Temp °C", "Größe", "Año", "Prix €", "Måned", "µg/m³", "Sales \u2013 net"]
)
@pytest.mark.parametrize("charset", [None, "windows-1252"])
def test_windows_1252(name, charset):
    series = read(f"{name}\n£1.5\n£2.5\n".encode("cp1252"), charset=charset)
    assert (series.column, series.unit) == (name, "£")
    assert ("encoding_assumed" in codes(series)) == (charset != "windows-1252")


@pytest.mark.parametrize(
    ("name", "encoding", "charset"),
    [
        ("Выручка", "cp1251", "windows-1251"),
        ("売上", "cp932", "Shift_JIS"),
        ("Wartość", "cp1250", "windows-1250"),
        ("売上", "utf-16-le", "utf-16le"),
        ("売上", "utf-16", "utf-16"),
        ("売上", "utf-16", None),
        ("売上", "utf-8-sig", None),
        ("売上", "utf-8-sig", "utf-8"),
    ],
)
def test_a_declared_charset_or_a_byte_order_mark(name, encoding, charset):
    series = read(f"{name}\n1\n2\n".encode(encoding), charset=charset)
    assert (series.column, codes(series)) == (name, set())


@pytest.mark.parametrize(
    ("charset", "words"),
    [("win1251", "No charset"), ("zip", "No charset"), ("punycode", "No charset"), ("utf-8", "not in its declared")],
)
def test_a_declared_charset_has_no_fallback(charset, words):
    with pytest.raises(Refusal, match=words) as refusal:
        read("Темп\n1\n2\n".encode("cp1251"), charset=charset)
    assert refusal.value.pointer == "/charset"


def test_a_nul_byte_is_named_with_its_line():
    with pytest.raises(Refusal, match="Line 2002 has a NUL byte"):
        read("v\n" + "1.5\n" * 2000 + "2\0\n")
