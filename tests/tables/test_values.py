"""From the cells of one column to numbers."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.errors import Refusal
from service.tables.values.missing import without_codes
from service.tables.values.numbers import Locale, Numbers, read_numbers
from service.tables.values.readings import read_together
from tests.tables.samples import GAP


def numbers(cells):
    return read_numbers(cells, "the column", str, Locale())


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        ("44.7#|3#|12.3*|---|5", [44.7, 3, 12.3, GAP, 5], None),
        ("44.7#|3#", [44.7, 3], None),
        ("1.5 p|2 e|3 bep", [1.5, 2, 3], None),
        ("1.5r|2|3 (P)|4 [p]", [1.5, 2, 3, 4], None),
        ("1.5A|2B|3E", [1.5, 2, 3], None),
        ("$5*|$6", [5, 6], "$"),
        ("5%|6%*", [5, 6], "%"),
        ("<1|4|< 0.5|>100|≤2", [0.5, 4, 0.25, 100, 1], None),
        ("<0,2|4,5", [0.1, 4.5], None),
        ("5 s|6 s|0", [5, 6, 0], "s"),
        ("900 ms|1.5 s|2 s", [0.9, 1.5, 2], "s"),
        ("980|1.2K|3M", [980, 1200, 3e6], None),
        ("36:30:00|00:00:01.5|120:00:00", [131_400, 1.5, 432_000], "s"),
        ("(1,200.50)|3.25-|\u22124", [-1200.5, -3.25, -4], None),
    ],
)
def test_cells(cells, values, unit):
    found = numbers(pl.Series(cells.split("|")))
    np.testing.assert_allclose(found.values, values, rtol=1e-15)
    assert found.unit == unit


@pytest.mark.parametrize(
    ("cells", "code"),
    [("101.2|99.5B|100.1", "ambiguous_number"), ("20 C|68 F", "mixed_units"), ("1.5|2,5", "not_a_number")],
)
def test_refusals(cells, code):
    with pytest.raises(Refusal) as caught:
        numbers(pl.Series(cells.split("|")))
    assert caught.value.code == code


CELLS = st.sampled_from(["1", "2.5", "3,5", "1,234", "45%", "$4", "NA", "", "<1", "7*", "2 kB", "1 MB", "abc", "0"])


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=2, max_size=4))
def test_columns_read_together_are_as_if_read_alone(columns):
    def outcome(cells):
        try:
            values, unit, notes = numbers(cells)
        except Refusal as refusal:
            return refusal.detail
        return values.tobytes(), unit, notes

    texts = dict(enumerate(map(pl.Series, columns)))
    together = dict(read_together(texts))
    assert [outcome(together[index]) for index in texts] == [outcome(text) for text in texts.values()]


@pytest.mark.parametrize(
    ("ordinary", "extremes", "gaps"),
    [
        ([24.5, 37.7, 41.6, 23, 29.5], [9999.9], 1),
        ([1013, 1009, 1021, 998, 1002], [9999.9], 1),
        ([0, 0.2, 1.5, 0, 0.03], [999.9], 1),
        ([10, 350, 180, 270, 90], [9999, 9999], 2),
        ([10, 350, 180, 270, 90], [999, 999], 0),
        ([4, 5, 6, 3, 5], [-9999, 9999], 2),
        ([4, 5, 6, 3, 5], [-999999], 1),
        ([10, 350, 180, 270, 90], [999], 0),
        ([10_260, 8898, 8507, 9104, 9621], [9999], 0),
        ([9.99, 14.99, 4.99, 19.99, 9.99], [999.99, 999.99], 0),
        ([97.1, 99.5, 98.2, 99.8, 96], [99.9, 99.9], 0),
        ([-2000, 1500, -300, 800, 40], [-999], 0),
    ],
)
def test_codes_for_missing(ordinary, extremes, gaps):
    values = without_codes(Numbers(np.array(ordinary + extremes, float)), "the column", str).values
    assert np.isnan(values).sum() == gaps
