"""Splitting text into cells, against the csv module, and reading numbers, against Python's float."""

import csv
import io
import random
import threading

import numpy as np
import pytest

from service.errors import Unreadable
from service.tables.formats.blocks import text_blocks
from service.tables.structure.cells import NUMBER

PIECES = ["a", "é", "1", " ", ",", ",", '"', '""', "\n", "\r\n", "\r"]


@pytest.mark.parametrize("repeats", [1, 1200])
def test_cells_are_those_of_the_csv_module(repeats):
    rng = random.Random(repeats)
    for _ in range(3000 // repeats + 10):
        text = "\n".join(["".join(rng.choices(PIECES, k=rng.randrange(1, 14)))] * repeats)
        ended = text.removesuffix("\n") + "\nend"
        *rows, last = csv.reader(io.StringIO(ended, newline=""), skipinitialspace=True)
        if last != ["end"]:
            with pytest.raises(Unreadable, match="never closed"):
                list(text_blocks(text.encode(), 0, ",", 3))
            continue
        (block,) = text_blocks(text.encode(), 0, ",", 3)
        assert block.width == max(1, *map(len, rows))
        for index in range(3):
            assert block.column(index).to_list() == ["".join(row[index : index + 1]) or None for row in rows], text


def test_numbers_are_rounded_as_python_rounds_them():
    rng = np.random.default_rng(0)
    cells = [
        f"{value:.{rng.integers(1, 25)}g}" for value in rng.normal(size=2000) * 10.0 ** rng.integers(-300, 300, 2000)
    ]
    for others in ([], ["9007199254740993", "18446744073709551615"], ["9" * 30], ["+1", ".5", "007"]):
        (block,) = text_blocks("\n".join([*cells, "", *others, "1"]).encode(), 0, ",", 1)
        np.testing.assert_array_equal(block.column(0, NUMBER), list(map(float, [*cells, "nan", *others, "1"])))


@pytest.mark.parametrize("cells", [["1,5", "2"], ["[1", "2]"], ["[1]", "2"], ["true", "2"], ["1]", "2"]])
def test_json_that_is_not_one_number_stays_text(cells):
    (block,) = text_blocks("\n".join(cells).encode(), 0, ";", 1)
    assert block.column(0, NUMBER).to_list() == cells


def test_blocks_follow_one_another_and_stop_when_the_reader_does():
    text = "".join(f'{row},"a\nb",{row}.5\n' for row in range(60_000)).encode()
    blocks = list(text_blocks(text, 0, ",", 3))
    assert [block.last for block in blocks[-2:]] == [False, True]
    np.testing.assert_array_equal(
        np.concatenate([block.column(2, NUMBER) for block in blocks]), np.arange(60_000) + 0.5
    )
    threads = threading.active_count()
    assert not next(text_blocks(text + b'"never closed', 0, ",", 3)).last
    assert threading.active_count() <= threads


def test_two_stray_quotes_far_apart_do_not_swallow_the_rows_between():
    text = b'1,"a\n' + b"2,b\n" * 40_000 + b'3,"c\n'
    with pytest.raises(Unreadable, match="stray quote"):
        list(text_blocks(text, 0, ",", 2))
