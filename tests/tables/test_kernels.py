"""The kernels that read digits and group cells, against Python's `float`, `re` and `dict`."""

import re

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from service.tables.grouping import Groups, Shapes
from service.tables.values.digits import read_digits

WHOLE = r"[0-9]*|[1-9][0-9]{0,2}([,_][0-9]{3})+|[1-9][0-9]?([,_][0-9]{2})+[,_][0-9]{3}"
WITH_POINT = rf" *[-+]?(?=\.?[0-9])({WHOLE})(\.[0-9]*)?([eE][-+]?[0-9]+)? *"
SWAPPED = str.maketrans(".,", ",.")
PIECES = st.sampled_from(["0", "1", "12", "345", "007", ",", ",", ".", "_", "-", "+", "e", " ", "9007199254740993"])


def by_point(cell):
    return float(re.sub("[,_]", "", cell)) if re.fullmatch(WITH_POINT, cell) else np.nan


def assert_read(cells):
    found = read_digits(pl.Series(cells, dtype=pl.String))
    np.testing.assert_array_equal(found.with_point, [by_point(cell) for cell in cells])
    np.testing.assert_array_equal(found.with_comma, [by_point(cell.translate(SWAPPED)) for cell in cells])


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.lists(PIECES, max_size=7).map("".join), max_size=30))
def test_any_cell_is_read_as_its_grammar_says(cells):
    assert_read(cells)


def test_digits_are_rightly_rounded():
    random = np.random.default_rng(0)
    values, places = random.normal(size=5000) * 10.0 ** random.integers(-12, 18, 5000), random.integers(0, 26, 5000)
    assert_read([f"{value:,.{count}f}" for value, count in zip(values, places, strict=True)] + ["12,34,567", "1e999"])


def test_groups_are_numbered_in_order_of_appearance():
    cells = [f"é{number}" for number in np.random.default_rng(0).integers(0, 3000, 10_000)] + ["", "a\x1fb"]
    groups = Groups(pl.Series(cells))
    codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    assert groups.codes.tolist() == [codes[cell] for cell in cells]
    assert groups.cells(groups.firsts)[:-1] == list(codes)[:-1]


def test_shapes_answer_for_every_cell_however_many_there_are():
    for cells in (
        ["2024-01", "2024-Q1", "2025-13"],
        [f"{'x' * (at % 50)}{'y' * (at // 50)}-{at}" for at in range(999)],
    ):
        shapes = Shapes(pl.Series(cells))
        for pattern in ("-[0-9]{2}$", "Q[1-4]", "y{19}", "z"):
            expected = [bool(re.search(pattern, cell)) for cell in cells]
            assert (shapes.where(pattern).tolist(), shapes.has(pattern)) == (expected, any(expected))
            assert (~shapes.unlike(pattern)).tolist() == expected
