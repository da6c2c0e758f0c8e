"""Each table is written here with the series that it must give, or the refusal."""

import json
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.errors import Refusal
from service.settings import Limits
from service.tables import from_arrays, read_table, select_many
from tests.series import reference_file
from tests.tables.samples import GAP, LIMITS, read

LONG = "date,host,v\n2024-01-01,a,1\n2024-01-01,b,5\n2024-01-02,a,2\n2024-01-02,b,x\n2024-01-03,a,3\n2024-01-03,b,6\n"
MATRIX = '{"data":{"resultType":"matrix","result":[{"metric":{"job":"a"},"values":[[0,"1"],[15,"NaN"],[45,"3"]]}]}}'


@pytest.mark.parametrize(
    ("body", "column", "values"),
    [
        ("y\n1,5\n2,25\n3,75\n", None, [1.5, 2.25, 3.75]),
        ("1.5\n2.5\n3.5", None, [1.5, 2.5, 3.5]),
        ("1.5, 2, NA, 4", None, [1.5, 2, GAP, 4]),
        ("1,5 2,25 3", None, [1.5, 2.25, 3]),
        ("y\n1\n\n3\n4\n\n", None, [1, GAP, 3, 4]),
        ("ram\n512 MiB\n1.5 GiB\n2 GiB\n", None, [0.5, 1.5, 2]),
        ('p\n"$1,200.50"\n($3.00)\n-$4\n', None, [1200.5, -3, -4]),
        ("Jahr;Größe\n2001;1.200,5 €\n2002;3 €\nQuelle: Amt\n".encode("cp1252"), "größe", [1200.5, 3]),
        ("t\tv\r\n1\t5\r\n2\t7\r\n".encode("utf-16"), None, [5, 7]),
        (",0\n0,1.5\n1,2.5\n2,4\n", None, [1.5, 2.5, 4]),
        ("time,size\n0.5,1\n0.2,2\n0.9,3\n", "size", [1, 2, 3]),
        ("item,v\na,1\nb,2\nTotal,3\n", None, [1, 2]),
        ("# year month co2\n1990  11  1.5\n1990  12  2.5\n1991   2  3.5\n", "co2", [1.5, 2.5, GAP, 3.5]),
        ("Name,Code,2001,2002,2003,\nPeru,PER,1,,3,\nChad,TCD,4,5,6,\n", "PER", [1, GAP, 3]),
        ("unit,geo\\TIME\t2020-Q1 \t2020-Q2 \t2020-Q3 \nPC,AT\t1.5 \t: \t2 p\n", "AT", [1.5, GAP, 2]),
        ("Year,Q1,Q2,Q3,Q4,Annual\n2001,1,2,3,4,9\n2002,5,6,7,8,9\n", None, range(1, 9)),
        ("Title,CPI\nCDID,D7\n2001,9\n2001 Q1,8\n2001 JAN,1\n2001 FEB,2\n2001 MAR,3\n", "D7", [1, 2, 3]),
        ("id,year,period,value\nA,2001,M12,1\nA,2001,M13,9\nA,2002,M01,2\n", None, [1, 2]),
        ("<DATE>,<TIME>,<CLOSE>\n20240102,091000,2\n20240102,090500,1\n", "close", [1, 2]),
        ("1 250\n2 351\n3 150\n", None, [250, 351, 150]),
        ('x\n"1",5\n"2",6\n"3",7\n', None, [5, 6, 7]),
        ("Monat;v\n01.2024;1\n02.2024;2\n12.2023;0\n", None, [0, 1, 2]),
        ("t,v\n1,5\n2,-999\n3,6\n4,5\n5,7\n6,4\n", None, [5, GAP, 6, 5, 7, 4]),
        ('{"Results":[{"Id":"m","Timestamps":["2024-01-02","2024-01-01"],"Values":[1,2]}]}', None, [2, 1]),
        (LONG, "a", [1, 2, 3]),
        (MATRIX, None, [1, GAP, GAP, 3]),
        ('{"page":1,"data":[{"date":"2024-01-02","v":"2"},{"date":"2024-01-01","v":"1"}]}', None, [1, 2]),
        ('{"a":{"b":1}}\n{"a":{"b":NaN}}\n{"a":{"b":3}}\n', "a.b", [1, GAP, 3]),
        ('{"columns":["v"],"index":[0,1],"data":[[4],[2]]}', None, [4, 2]),
        ('{"v":{"1704153600000":2,"1704067200000":1}}', None, [1, 2]),
    ],
)
def test_values(body, column, values):
    np.testing.assert_array_equal(read(body, column).values, values)


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("y\n1\n2\nabc\n4\n", "not_a_number", "row 4"),
        ("y\nabc\n1\n2\n", "not_a_number", "row 2"),
        ("d,v\n\n2024-01-01,1\n\n2024-01-02,1e999\n", "not_a_number", "row 5"),
        ("d,v\n2024-01-01,1\noops,2\n2024-01-03,3\n", "bad_time", "row 3"),
        ("d,v\n01/02/2024,1\n01/03/2024,2\n01/04/2024,3\n", "ambiguous_date", "01/02/2024"),
        ('d,v\n2024-01-01,"1,234"\n2024-01-02,"2,345"\n', "ambiguous_number", "1,234"),
        ("d,v\n2024-01-01,1\n2024-01-02,2,5\n", "ragged_row", "Row 3"),
        ("v\n1 kg\n2 kg\n3 m\n", "mixed_units", "row 4"),
        ("date,v2024-01-01,12024-01-02,2", "newlines_stripped", "one line"),
        (LONG, "column_required", "'a', 'b'"),
        ('{"serie":[1,2,3],"lags":2}', "no_series", "series"),
        ('{"data":{"resultType":"vector","result":[]}}', "prometheus_instant", "query_range"),
        ("%PDF-1.4", "unsupported_file", "PDF"),
        ("[" * 99, "limit_exceeded", "max_json_depth"),
    ],
)
def test_refusals(body, code, words):
    with pytest.raises(Refusal) as caught:
        read(body)
    assert caught.value.code == code
    assert words in caught.value.detail


@pytest.mark.parametrize(
    ("times", "start", "step", "length"),
    [
        ("Jan 31, 2024|Feb 29, 2024|Apr 30, 2024", "2024-01-31", "P1M", 4),
        ("1. März 2024|1. April 2024", "2024-03-01", "P1M", 2),
        ("Q4 2023|2024-Q1|2024Q2", "2023-10-01", "P3M", 3),
        ("2024-W01|2024-W02", "2024-01-01", "P7D", 2),
        ("12/1/24 11:00 PM|13/1/24 12:00 AM", "2024-01-12T23:00:00", "PT1H", 2),
        ("2024-10-27T02:00+02:00|2024-10-27T02:00+01:00", "2024-10-27T00:00:00Z", "PT1H", 2),
        ("2024-10-27 01:00|2024-10-27 02:00|2024-10-27 02:00|2024-10-27 03:00", "2024-10-27T01:00:00", "PT1H", 4),
        ("1700000000|1700000061|1700000119|1700000240", "2023-11-14T22:13:20Z", "PT1M", 5),
        ("2024-01-04|2024-01-05|2024-01-09|2024-01-10", "2024-01-04", "trading_day", 4),
        ("1970-01-01|2024-01-05|2024-01-06|2024-01-07", "1970-01-01", "P1D", 4),
        ("1|2|2|3", 1, None, 4),
    ],
)
def test_times(times, start, step, length):
    cells = times.split("|")
    series = from_arrays({None: np.arange(len(cells), dtype=float)}, cells, {}, LIMITS)[None]
    assert (series.data.start, series.data.step, len(series.values)) == (start, step, length)


def test_a_batch_equals_single_calls_and_isolates_a_bad_series():
    results = select_many(read_table(LONG.encode(), LIMITS), LIMITS, None, None, ())
    assert (results["a"].data, results["a"].notes) == (read(LONG, "a").data, read(LONG, "a").notes)
    assert "row 5" in results["b"].detail


@pytest.mark.parametrize("form", ["csv", "spaces", "records"])
def test_a_table_of_many_blocks(form):
    rows = [(str(date(1800, 1, 1) + timedelta(day)), day / 8) for day in range(60_000)]
    text = "Title\n\ndate,v\n" + "".join(f"{day},{value}\n" for day, value in rows) + "\nOther\nyear,v\n2001,5\n"
    records = json.dumps({"data": [{"date": day, "v": value} for day, value in rows]})
    body = {"csv": text, "spaces": text.replace(",", "  "), "records": records}[form]
    np.testing.assert_array_equal(read(body).values, np.arange(60_000) / 8)
    with pytest.raises(Refusal, match="max_values"):
        read(body, limits=Limits(max_values=59_999))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("remark", ["ok", '"two\nlines, quoted"', '5" disk'])
@pytest.mark.parametrize("cell", ["NA", "1.5x", "1e+", "-.", "1,5"])
def test_one_odd_cell_deep_in_a_large_table(line_end, remark, cell):
    lines = [f"{1_700_000_000 + at},{remark},{cell if at == 30_000 else at / 4}" for at in range(40_000)]
    body = line_end.join(["time,remark,v", *lines, ""])
    if cell == "NA":
        assert (read(body).n, read(body).gaps) == (39_999, 1)
    else:
        with pytest.raises(Refusal, match="ow 30002 "):
            read(body)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False, min_value=-90), min_size=14, max_size=30),
    st.dates(date(1700, 1, 1), date(2200, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%Y%m%d"]),
    st.sampled_from(",;\t|"),
    st.sampled_from([1, -1]),
)
def test_round_trip(values, start, form, delimiter, direction):
    lines = [f"{start + timedelta(day):{form}}{delimiter}{value:.17e}" for day, value in enumerate(values)]
    series = read("\n".join([f"date{delimiter}v", *lines[::direction]]))
    assert (series.values.tolist(), series.data.start) == (values, str(start))


def test_publishers_files():
    for name, expected in json.loads(reference_file("files/expected.json").read_text()).items():
        values = read(reference_file(f"files/{name}").read_bytes(), expected["column"]).values
        values = values[~np.isnan(values)]
        figures = [expected[key] for key in ("n_valid", "first", "last", "sum")]
        assert [len(values), values[0], values[-1], values.sum()] == pytest.approx(figures, rel=1e-9), name
