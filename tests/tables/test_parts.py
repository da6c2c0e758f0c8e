"""The steps between bytes and a series, each alone."""

import json

import pytest

from service.domain.deadline import watched
from service.errors import Refusal
from service.tables import rejoined, select_many
from service.tables.formats.blocks import tab_separated
from service.tables.formats.json.outline import outline, pieces
from service.tables.names import Names, distinct
from service.tables.structure.cells import kinds_of
from service.tables.structure.layout import lay_out
from service.tables.structure.runs import find_run
from tests.tables.samples import DAYS, LIMITS, read, read_all, table


def test_kinds_of_cells():
    assert kinds_of(["", "NA", "-1.5", "$1,200", "<1", "2024-01-31", "Jan 2024", "Peru", "x"]) == "EMNNNDDTT"


def test_a_run_and_its_layout():
    rows = [["Sales"], [], ["Unit", "EUR"], ["day", "v"], *([str(day), "1.5"] for day in DAYS)]
    run = find_run(rows)
    assert run.members == list(range(4, 14))
    layout = lay_out(run)
    assert (layout.start, layout.anchor, layout.headers, layout.skipped) == (4, 0, [["day", "v"], ["Unit", "EUR"]], 2)


def test_names():
    names = Names(["Close", "close ", "Adj Close"], [("3", 2), ("close", 2)])
    assert [names.find(name) for name in ("Close", "adj+close", "3", "open")] == [0, 2, 2, None]
    with pytest.raises(Refusal, match="any of 'Close', 'close '"):
        names.find("CLOSE")
    assert distinct(["a", "a", "a_2", "a"]) == ["a", "a_2", "a_2_2", "a_3"]


def test_spaces_divide_cells_but_not_a_date_from_its_clock():
    assert tab_separated(b' 2024-01-31  9:30 PM  "a b"   1\n') == b'2024-01-31 9:30 PM\t"a b"\t1\n'


def test_a_long_array_is_parsed_in_pieces():
    body = b'{"a": "[,]", "v": %s}' % str(list(range(50_000))).encode()
    parts = list(pieces(body, outline(body, LIMITS)))
    assert len(parts) > 1
    assert [item for part in parts for item in part] == list(range(50_000))


@pytest.mark.parametrize("as_json", [False, True])
def test_a_wide_header_over_short_rows_is_refused_before_it_is_padded(as_json):
    names = [f"c{at}" for at in range(2000)]
    body = json.dumps([names, *[[1, 2]] * 9000]) if as_json else ",".join(names) + "\n1,2" * 9000
    with pytest.raises(Refusal, match="far fewer cells"):
        read_all(body)


def test_a_named_column_of_such_a_table_is_still_read():
    assert read(",".join(f"c{at}" for at in range(2000)) + "\n1,2" * 9000, "c1").n == 9000


def test_many_columns_are_read_in_one_pass():
    found = table(",".join(["Date,A"] * 30) + "".join("\n" + ",".join([f"{day},1"] * 30) for day in DAYS[:3]))
    reader, passes = found.reader, []
    found.reader = lambda *arguments: passes.append(arguments) or reader(*arguments)
    assert len(select_many(found, LIMITS, None, None, ())) == 30
    assert len(passes) <= 2


@pytest.mark.parametrize("form", ["wide", "long", "across", "records"])
def test_there_is_a_checkpoint_for_each_series(form):
    names = [f"s{at}x" for at in range(300)]
    body = {
        "wide": ",".join(names) + ("\n" + ",".join(["45%"] * 300)) * 3,
        "long": "k,day,v\n" + "".join(f"{name},{day},1\n" for name in names for day in DAYS[:3]),
        "across": "k,2001,2002,2003\n" + "".join(f"{name},1,2,3\n" for name in names),
        "records": json.dumps([dict.fromkeys(names, 1)] * 3),
    }[form]
    calls = []
    with watched(lambda: calls.append(1)):
        assert list(read_all(body)) == names
    assert len(calls) >= 300


def test_names_that_a_query_string_split_at_their_commas():
    assert rejoined(["Sales", "EUR", "b", "a"], ["Sales, EUR", "Sales", "a", "b", "a,b"]) == ["Sales, EUR", "b", "a"]
    assert rejoined(["a", "b"], ["a", "b", "a,b"]) == ["a", "b"]
    body = 'k,2001,2002,2003\n"Korea, Rep.",1,2,3\nPeru,4,5,6\n'
    assert list(read_all(body, ["Korea", "Rep.", "Peru"])) == ["Korea, Rep.", "Peru"]
    assert list(read_all('"Sales, EUR",b\n1,2\n3,4\n', ["sales", "eur"])) == ["Sales, EUR"]
