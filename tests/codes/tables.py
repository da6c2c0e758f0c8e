"""For each code of reading a file, a call that produces it."""

import json

from tests.codes import post
from tests.tables.samples import DAYS, workbook


def sent(body, **options):
    return post("transform", body, **options)


def prometheus(kind="matrix", result=None, **members):
    result = result or {"values": [[0, "1"], [60, "+Inf"], [120, "2"]]}
    return sent(json.dumps({"status": "success", "data": {"resultType": kind, "result": [result]}, **members}))


DATED = "date,v\n" + "".join(f"{day},{day.day}\n" for day in DAYS[:12])
SHEET = [("v",), (1,), (2,), (4,)]

PROBLEMS = {
    "ambiguous_column": sent("ab,Ab\n1,2\n3,4\n", column="AB"),
    "ambiguous_number": sent('v\n"1,234"\n"2,345"\n'),
    "column_required": sent("a,b\n1,2\n3,4\n"),
    "empty_body": sent("\ufeff"),
    "mixed_units": sent("v\n1 kg\n2 kg\n3 m\n"),
    "native_histograms": prometheus(result={"histograms": []}),
    "newlines_stripped": sent("date,v2024-01-01,12024-01-02,2"),
    "no_values": sent("just\nwords\n"),
    "not_a_number": sent("v\n1\n2\nabc\n4\n"),
    "not_a_record": sent('[{"v": 1}, {"v": 2}, 3]'),
    "nul_byte": sent("v\n1\n2\0\n"),
    "prometheus_error": sent('{"status": "error", "errorType": "bad_data", "error": "parse error"}'),
    "prometheus_instant": prometheus("vector"),
    "ragged_row": sent(DATED + "2024-01-13,2,5\n"),
    "regressor_is_series": post("regression", DATED, column="v", regressors="v"),
    "sparse_sheet": sent(workbook({"XFD9000": 1, "XFD9001": 2}, data=[])),
    "uncalculated_formula": sent(workbook({"A5": "=A4*2"}, data=SHEET)),
    "unknown_column": sent(DATED, column="w"),
    "unknown_sheet": sent(workbook(data=SHEET), sheet="other"),
    "unreadable_table": sent('v\n1\n2\n"3\n4\n'),
    "unreadable_workbook": sent(workbook(data=SHEET)[:-30]),
    "unsupported_file": sent("%PDF-1.4"),
}

NOTES = {
    "blank_gaps": sent("v\n1\n\n3\n4\n"),
    "blank_rows": sent(DATED + "\n2024-01-13,2\n"),
    "bounded_values": sent("v\n<1\n2\n3\n"),
    "decimal_comma": sent("v\n1,5\n2,25\n"),
    "decimal_mark_assumed": sent("a;b\n1,234;1,5\n2,345;2,5\n", column="a"),
    "encoding_assumed": sent("Größe\n1\n2\n".encode("cp1252")),
    "flags_ignored": sent("v\n1\n2*\n"),
    "footer_skipped": sent(DATED + "Source: the office\n"),
    "header_assumed": sent("0\n500.1\n499.8\n500.6\n"),
    "index_column": sent(",v\n0,1.5\n1,2.5\n2,4\n"),
    "infinite_samples": prometheus(),
    "json_member": sent('{"page": [{"v": 1}, {"v": 2}]}'),
    "labels_merged": sent("date,host,v\n" + "".join(f"{day},{'ab'[day.day % 2]},1\n" for day in DAYS)),
    "long_table": sent("k,t,v\na,1,1\na,2,2\na,3,3\nb,1,4\nb,2,5\nb,3,6\n", column="b"),
    "missing_code": sent("v\n4\n5\n9999.9\n6\n3\n5\n"),
    "no_header": sent("1.5\n2.5\n"),
    "one_line": sent("1 2 4"),
    "periods_in_columns": sent("Year,Q1,Q2,Q3,Q4\n2001,1,2,3,4\n2002,5,6,7,8\n"),
    "possible_missing_code": sent("v\n4\n-200\n5\n-200\n6\n3\n5\n"),
    "preamble_skipped": sent("Sales\n\n" + DATED),
    "prometheus_warning": prometheus(warnings=["partial"]),
    "repeated_header": sent(DATED + "date,v\n2024-01-13,2\n"),
    "repeated_names": sent("a,a\n1,2\n3,4\n", column="a_2"),
    "second_table": sent(f"{DATED}\n{DATED}"),
    "series_in_rows": sent("k,2001,2002,2003\nPeru,1,2,4\n"),
    "sheet": sent(workbook(first=SHEET, second=SHEET)),
    "stray_cells": sent(workbook({"XFD9000": "x"}, data=SHEET)),
    "thousands_separator": sent('v\n"1,234.5"\n2.5\n'),
    "time_column_assumed": sent("t,v\n1,5\n2,7\n3,6\n"),
    "time_column_ignored": sent("time,v\n0.5,1\n0.2,2\n0.9,3\n", column="v"),
    "units": sent("v\n1%\n2%\n"),
    "wrapped_list": sent("5, 3, 8,\n9, 2\n"),
}
