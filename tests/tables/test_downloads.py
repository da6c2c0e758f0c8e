"""Invented figures in the layouts that publishers use. Each must give 1.5, 2.5, … 12.5, oldest first."""

import json

import numpy as np
import pytest

from service.errors import Refusal
from tests.tables.samples import DAYS, read, read_all

VALUES = [at + 0.5 for at in range(1, 13)]
COMMAS = [str(value).replace(".", ",") for value in VALUES]
MONTHS = [f"2023-{month:02}" for month in range(1, 13)]
YEARS = list(range(2011, 2023))
DATES = DAYS[:12]
SECONDS = [1_700_000_040 + 60 * at for at in range(12)]
ENGLISH = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905
GERMAN = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember".split()  # noqa: SIM905


def each(form, *columns):
    return "".join(form.format(*cells) for cells in zip(*columns, strict=True))


def pairs(values=VALUES, scale=1):
    return [[second * scale, value] for second, value in zip(SECONDS, values, strict=True)]


def frame(values, **labels):
    fields = [{"name": "Time", "type": "time"}, {"name": "Value", "type": "number", "labels": labels}]
    return {"schema": {"fields": fields}, "data": {"values": [[1000 * second for second in SECONDS], values]}}


TEXTS = {
    "flags beside each period": (
        f"TIME{each(',{},', MONTHS)}\nGEO (Labels)\nBelgium{',9,e' * 12}\nMalta{each(',{},p', VALUES)}\n\nFlags:\n",
        "Malta",
    ),
    "named flag columns": (
        f"Area,Item{each(',Y{0},Y{0}F', YEARS)}\nChad,Rice{',9,A' * 12}\nPeru,Rice{each(',{},E', VALUES)}\n",
        "Peru",
    ),
    "a total after the periods": (f"Shop{each(',{}', MONTHS)},Total\nA{each(',{}', VALUES)},84\n", None),
    "World Bank": (
        f'"Data Source","WDI",\n\n"Updated","2024-01-01",\n\n"Country Name","Country Code"{each(",{}", YEARS)},\n'
        f'"Korea, Rep.","KOR"{each(",{}", VALUES)},\n"Chad","TCD"{"," * 12},\n',
        "KOR",
    ),
    "DataBank": (
        f"Series,Country{each(',{0} [YR{0}]', YEARS)}\nGDP,Chad{',..' * 11},3\nGDP,Peru{each(',{}', VALUES)}\n,,\n"
        "Last Updated: 01/02/2024\n",
        "Peru",
    ),
    "a unit under the periods": (
        f"Goods{each(',{}', MONTHS)}\n,Dollars\nA{each(',{}A', VALUES[:6])}" + each(",{}B", VALUES[6:]),
        "A",
    ),
    "years above months": (
        f"Tabelle 1\n;2023{';' * 11}\n{each(';{}', GERMAN)}\nBayern{each(';{}', COMMAS)}\nUlm{';1,0' * 12}\n©\n",
        "Bayern",
    ),
    "dates across with no label": (f"{each('{},', DATES)[:-1]}\n{each('{},', VALUES)[:-1]}\n", None),
    "Destatis": (
        f"Tabelle: 61111\nIndex: Deutschland, Monate;;;\n;;Index;Veränderung\n;;2020=100;in (%)\n"
        f"{each('2023;{};{};+0,3' + chr(10), GERMAN, COMMAS)}__________\n© Amt, 2024\nStand: 04.01.2024 / 10:00:00\n",
        "Index",
    ),
    "INSEE": (
        '"Libellé";"Indice des prix";"Codes"\n"idBank";"001759970";""\n"Dernière mise à jour";"15/01/2024 08:45";""\n'
        '"Période";"";""\n' + each('"{}";"{}";"A"\n', MONTHS[::-1], VALUES[::-1]),
        None,
    ),
    "ONS": (
        '"Title","CPI INDEX"\n"CDID","D7BT"\n"Unit","Index"\n"Release date","17-01-2024"\n"Important notes",""\n'
        '"2023","7"\n"2023 Q1","2"\n' + each('"2023 {}","{}"\n', map(str.upper, ENGLISH), VALUES),
        "D7BT",
    ),
    "Eurostat's flat file": (
        "DATAFLOW,LAST UPDATE,geo,TIME_PERIOD,OBS_VALUE,OBS_FLAG\n"
        + each("E:x(1.0),01/02/24 23:00:00,AT,{},9,\n", MONTHS)
        + each("E:x(1.0),01/02/24 23:00:00,DE,{},{},p\n", MONTHS, VALUES),
        "DE",
    ),
    "RDB": (
        "# gauge\nagency\tdatetime\tflow\tflow_cd\n5s\t20d\t14n\t10s\n" + each("USGS\t{}\t{}\tA\n", DATES, VALUES),
        None,
    ),
    "RDB by year": ("agency\tyear_nu\tmean_va\n5s\t4s\t12n\n" + each("USGS\t{}\t{}\n", YEARS, VALUES), "mean_va"),
    "a logger's rows of units": (
        '"TOA5","Site","CR1000","123"\n"TIMESTAMP","RECORD","AirT","RH"\n"TS","RN","Deg C","%"\n"","","Avg","Smp"\n'
        + each('"{} 00:00:00",{},{},50\n', DATES, range(12), VALUES),
        "AirT",
    ),
    "units with digits": ("time,flow,load\nUTC,m3/s,1000 t\n" + each("{},{},4\n", DATES, VALUES), "flow"),
    "a multiplier as the unit": ("Datum;Menge\n;1000 t\n" + each("{};{}\n", DATES, COMMAS), "Menge"),
    "a station's remarks": (
        "Gullhaven\n   yyyy  mm   tmax  sun\n   degC  hours\n"
        + each("   2023  {}  3.1  {}#\n", range(1, 5), VALUES[:4])
        + each("   2023  {}  3.1*  {}*  Provisional\n", range(5, 13), VALUES[4:])
        + "Site closed\n",
        "sun",
    ),
    "only provisional rows": ("yyyy mm sun\n" + each("2023 {} {} Provisional\n", range(1, 13), VALUES), "sun"),
    "years by months": (
        f"Areal values\n\nyear{each('  {}', ENGLISH)}  ann\n2023{each('  {}', VALUES)}  7\n2024{'  ---' * 13}\n",
        None,
    ),
    "years by numbered months": (f"Station;Jahr{each(';{}', range(1, 13))}\nX;2023{each(';{}', COMMAS)}\n", None),
    "years by months, pasted": (
        f"Jahr{each(chr(9) + '{}', GERMAN)}\n2023{each(chr(9) + '{}', COMMAS)}\n2024{chr(9) * 12}\n",
        None,
    ),
    "months by years": ("Monat;2023;2024;2025\n" + each("{};{};;\n", GERMAN, COMMAS) + "Summe;84;;\n", None),
    "month names further along": (
        "Zeit;Code;Label;Wert\n" + each("2023;M{}x;{};{}\n", range(12), GERMAN, COMMAS),
        None,
    ),
    "flags with no names": (";;Index;;Rate;\n" + each("2023;{};{};e;+0,3;e\n", GERMAN, COMMAS), "Index"),
    "write.table": ('"day" "v"\n' + each('"{}" {} {}\n', range(31, 43), DATES, VALUES), "v"),
    "write.table with years": ('"year"\t"v"\n' + each('"{}"\t{}\t{}\n', range(40, 4, -3), YEARS, VALUES), "v"),
    "write.table with dates as names": ('"a" "v"\n' + each('"{}" 7 {}\n', DATES, VALUES), "v"),
    "a quoted title": ('"Sales"\n"when","v"\n' + each('"{}",{}\n', DATES, VALUES), "v"),
    "merged groups": (",Chad,,Peru,\nDate,In,Out,In,Out\n" + each("{},1,2,3,{}\n", DATES, VALUES), "Out/Peru"),
    "a list of codes above": (
        "Label,Position\n" + each("Area {0}x,{0}\n", range(12)) + "\nDate,Area 3x\n" + each("{},{}\n", DATES, VALUES),
        "Area 3x",
    ),
    "search interest": (
        "Kategorie: Alle\n\nTag,moos: (Welt),brot: (Welt)\n" + each("{},{},<1\n", DATES, VALUES),
        "moos",
    ),
}
DOCUMENTS = {
    "pairs": (pairs(scale=1000), None),
    "pairs with dates": ([[str(day), value] for day, value in zip(DATES, VALUES, strict=True)], None),
    "a frame": (frame(VALUES), None),
    "frames": (
        {"results": {"A": {"status": 200, "frames": [frame([0] * 12, host="a"), frame(VALUES, host="b")]}}},
        "b",
    ),
    "two queries": (
        {"results": {"A": {"frames": [frame([0] * 12, q="a")]}, "B": {"frames": [frame(VALUES, q="b")]}}},
        "b",
    ),
    "fields with values": ({"fields": [{"name": "Time", "values": SECONDS}, {"name": "v", "values": VALUES}]}, None),
    "Graphite": ([{"target": name, "datapoints": [pair[::-1] for pair in pairs()]} for name in "abc"], "c"),
    "a chart": ([{"name": "a", "data": pairs([0] * 12)}, {"name": "b", "data": pairs()}], "b"),
    "pairs by name": ({"prices": pairs(), "volumes": pairs([0] * 12)}, "prices"),
    "InfluxDB": ({"results": [{"series": [{"name": "cpu", "columns": ["time", "idle"], "values": pairs()}]}]}, "idle"),
    "SQL": ({"columns": [{"name": "ts", "type": "long"}, {"name": "v", "type": "double"}], "rows": pairs()}, "v"),
    "CloudWatch": (
        {"Results": [{"Label": name, "Timestamps": list(map(str, DATES)), "Values": VALUES} for name in "ab"]},
        "b",
    ),
}


@pytest.mark.parametrize("name", [*TEXTS, *DOCUMENTS])
def test_layout(name):
    body, column = TEXTS[name] if name in TEXTS else (json.dumps(DOCUMENTS[name][0]), DOCUMENTS[name][1])
    series = read(body, column).trimmed()
    np.testing.assert_array_equal(series.values, VALUES)
    assert series.data.step is not None


def test_a_blank_in_columns_of_fixed_width_stays_in_its_column():
    rows = [f"year{each('{:>6}', ENGLISH)}   win", f"2023{each('{:6}', VALUES)}   7.0", f"2024  13.5{' ' * 66}   9.0"]
    assert read("\n".join(rows)).trimmed().values.tolist() == [*VALUES, 13.5]
    assert read("\n".join(rows), "win").values.tolist() == [7, 9]


def test_one_column_with_row_names():
    assert read('"x"\n' + each('"{}" {}\n', range(31, 43), range(100, 112))).values.tolist() == list(range(100, 112))


def test_years_by_months_are_one_series_in_a_batch_too():
    assert list(read_all(TEXTS["years by months"][0])) == ["value"]


@pytest.mark.parametrize(
    ("body", "column", "words"),
    [
        ("Report,Germany,\nDate,A,B\n" + each("{},{},1\n", DATES, VALUES), "Germany", "No column is named"),
        ("Label,Position\n" + each("Area {0}x,{0}\n", range(12)), "Area 3x", "No column is named"),
        ("a b\n" + each("{} {} 1 2\n", DATES, VALUES), "b", "has 2 names and the rows have 4 cells"),
        ("date,v\n" + each("{},{}\n", DATES, COMMAS), "v", "more cells than the header has names"),
        ('{"columns": ["a", "b"], "data": [[1, 2], [3]]}', "a", "has 1 cells, and there are 2 names"),
        ('{"id": ["geo"], "dimension": {}, "value": {"0": 1, "1": 2}}', None, "JSON-stat"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(body, column, words):
    with pytest.raises(Refusal, match=words):
        read(body, column)
