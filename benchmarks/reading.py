"""Processor time to read tables into series, beside pandas where it has the same job. No HTTP is involved.

python -m benchmarks.reading
"""

import io
import json
import statistics
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
from python_calamine import CalamineWorkbook

from benchmarks.harness import encode
from service.errors import Refusal
from service.settings import Limits
from service.tables import read_table, select_many

LIMITS = Limits()


def processor_milliseconds(job, *arguments):
    """The median of up to fifteen runs, after one to warm up."""
    job(*arguments)
    times = []
    while len(times) < 15 and sum(times) < 2:
        start = time.process_time()
        job(*arguments)
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times)


def read(body, columns=None):
    with suppress(Refusal):
        select_many(read_table(body, LIMITS), LIMITS, columns, None, ())


def calamine_alone(body):
    CalamineWorkbook.from_filelike(io.BytesIO(body)).get_sheet_by_index(0, load_merged_cells=False).to_python()


def wide(form, width=400, height=24):
    cells = np.random.default_rng(0).integers(10, 99, (height, width))
    rows = [",".join(f"c{at}" for at in range(width)), *(",".join(map(form.format, row)) for row in cells)]
    return "\n".join(rows).encode()


def jobs():
    y = np.random.default_rng(0).normal(size=10_000)
    csv, xlsx = encode("csv", y), encode("xlsx", y)
    yield "CSV, 10,000 rows", read, csv
    yield "  pandas", lambda: pd.read_csv(io.BytesIO(csv), parse_dates=["time"]).sort_values("time")
    yield "xlsx, 10,000 rows", read, xlsx
    yield "  pandas", lambda: pd.read_excel(io.BytesIO(xlsx), engine="calamine").sort_values("time")
    yield "  calamine alone", calamine_alone, xlsx
    for form in ("{}", "{}%", "${}"):
        yield f"400 columns of {form.format(45)}", read, wide(form)
    yield "7,000 unknown names", read, wide("{}", 7000, 3), [f"x{at}" for at in range(7000)]
    yield "2,000 names over 9,000 short rows", read, wide("{}", 2000, 0) + b"\n1,2" * 9000
    rows = [",".join([f"Jan {day} 24,1"] * 1200) for day in (1, 2, 3)]
    yield "1,200 tables side by side", read, "\n".join([",".join(["Date,A"] * 1200), *rows]).encode()
    yield "600 periods across", read, json.dumps([["k", *range(1600, 2199)], ["a", *["5%"] * 599]]).encode()
    frame = pl.DataFrame(
        {"time": np.datetime64("2020-01-01", "ms") + np.arange(10**6) * 60_000, "value": y.repeat(100)}
    )
    for name, write in (("Arrow", frame.write_ipc), ("Parquet", frame.write_parquet)):
        write(buffer := io.BytesIO())
        yield f"{name}, a million rows with times", read, buffer.getvalue()


if __name__ == "__main__":
    for name, *job in jobs():
        print(f"{name:40}{processor_milliseconds(*job):9.1f} ms")
