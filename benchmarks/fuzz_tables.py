"""Mutate small tables at random and read them. Anything but a sound series or a short refusal is a failure.

python benchmarks/fuzz_tables.py --seconds 600 --seed 1
"""

import argparse
import io
import json
import random
import sys
import time
import traceback
import warnings
import zipfile
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import polars as pl

from service.errors import Refusal
from service.settings import Limits
from service.tables import from_arrays, read_table, select, select_many

LIMITS = Limits()
TOKENS = (
    *(bytes([byte]) for byte in b',;\t\n\r "#-.:/%()[]{}\\0\x00\x1f\xff'),
    *b"NA null 1e999 1e-320 -999 99999999999999999999 1,234 9999-12-31 0001-01-01 Jan Q1 Total true +14:00".split(),
    *(text.encode() for text in ("\n\n", " GiB", "€", "XFD1048576", "\\ud800", "{}", "[]", '"a":')),
)


def samples() -> list[bytes]:
    days = [datetime(2023, 12, 20) + timedelta(days=day) for day in range(30)]
    rows = [(day, round(1000 + 77.7 * (at * 7 % 13), 2)) for at, day in enumerate(days)]
    layouts = (
        ("date,a,b", "{0:%Y-%m-%d},{1},{1}"),
        ("Title\n\nDatum;Wert", "{0:%d.%m.%Y %H:%M};{1:.0f},5 €"),
        ('"Date","Price"', '"{0:%b %d, %Y}","{1:,}"'),
        ("# note\nyear month day v", "{0:%Y  %m %d}  {1}"),
        ("time,host,v", "{0:%Y-%m-%dT%H:%M}+01:00,a,{1} MiB\n{0:%Y-%m-%dT%H:%M}+01:00,b,{1}"),
        ("t,v", "17000{0:%j}00,{1}"),
        (",v", "19{0:%d%m},{1}"),
        ("y", "{1}"),
        ("name,code,2001,2002,2003", "n{0:%j},c,{1},,{1}"),
        ("Year,Q1,Q2,Q3,Q4", "19{0:%d},{1},2,3,{1}"),
        ("k,2001-01,,2001-02,,2001-03,\n,Euro", "n{0:%j},{1},p,<1,,{1}*,e"),
        ('"day" "v"', '"{0:%j}" {0:%Y-%m-%d} {1}'),
        ("1, 2, 3,", "{1}, 4, 5,"),
        ("Monat;2001;2002;2003", "{0:%b};1,5;2;3"),
    )
    texts = [f"{header}\n" + "".join(line.format(*row) + "\n" for row in rows) for header, line in layouts]
    records = [{"t": str(day), "v": value, "n": {"k": 1}} for day, value in rows]
    result = [{"metric": {"job": job}, "values": [[15 * at, str(at)] for at in range(9)]} for job in "ab"]
    documents = (
        records,
        {"data": records, "page": 1},
        {"status": "success", "data": {"resultType": "matrix", "result": result}},
        {"columns": ["a"], "index": [0, 1], "data": [[1], [2]]},
        {"a": {"0": 1, "1": 2}},
        [["t", "v"], [1, 2], [2, 5]],
        {"schema": {"fields": [{"name": "time"}, {"name": "v"}]}, "data": {"values": [[60, 120, 180], [1, 2, 4]]}},
        [{"name": name, "data": [[str(day), value] for day, value in rows[:5]]} for name in "abc"],
    )
    texts += [*map(json.dumps, documents), "\n".join(map(json.dumps, records)), "1.5, 2, NA, 4"]
    texts += [texts[0] + texts[0][9:] * 30, json.dumps(records * 100)]  # long enough to be read in blocks
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [("date", "v"), *rows]:
        book.active.append(row)
    book.active["D3"], book.active["XFD9000"] = "=B3", "stray"
    book.save(saved)
    files = [saved.getvalue()]
    frame = pl.DataFrame(rows, schema=["date", "v"], orient="row").with_columns(k=pl.lit("a", pl.Categorical))
    for write in (frame.write_parquet, frame.write_ipc, frame.write_ipc_stream):
        for compression in ("uncompressed", "zstd"):
            write(saved := io.BytesIO(), compression=compression)
            files.append(saved.getvalue())
    return [*(text.encode() for text in texts), *files]


def mutated(data: bytes, rng: random.Random) -> bytes:
    if data.startswith(b"PK") and rng.random() < 0.9:
        saved = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(saved, "w") as target:
            chosen = rng.choice([*source.namelist(), *["xl/worksheets/sheet1.xml"] * 20])
            for name in source.namelist():
                target.writestr(name, mutated(source.read(name), rng) if name == chosen else source.read(name))
        return saved.getvalue()
    if b"\0" in data and rng.random() < 0.9:  # a binary file has offsets, so its bytes must stay where they are
        at = rng.randrange(len(data))
        return data[:at] + bytes([rng.choice((0, 1, 0x7F, 0xFF, rng.randrange(256)))]) + data[at + 1 :]
    for _ in range(rng.choice((1, 1, 2, 3, 8))):
        at, other = rng.randint(0, rng.choice((min(80, len(data)), len(data)))), rng.randint(0, len(data))
        piece = rng.choice((b"", rng.choice(TOKENS), b"%d" % rng.randrange(10), data[other : other + 40]))
        data = data[:at] + piece + data[at + rng.choice((0, 0, 1, 1, 5, 30, len(data) // 2)) :]
    return data


def exercise(data: bytes, rng: random.Random) -> None:
    try:
        if rng.random() < 0.1:
            times = [line.split(",")[0] for line in data[:2000].decode(errors="ignore").splitlines()[1:]]
            results = list(from_arrays({None: np.ones(len(times))}, times, {}, LIMITS).values())
        else:
            table = read_table(data, LIMITS)
            names = [None, None, *table.names[:4]]
            options = rng.choice([None] * 9 + names), rng.choice([[]] * 5 + [table.names[-1:]])
            if rng.random() < 0.5:
                results = list(select_many(table, LIMITS, None, *options).values())
            else:
                results = [select(table, LIMITS, rng.choice(names), *options)]
    except Refusal as refusal:
        results = [refusal]
    for result in results:
        if isinstance(result, Refusal):
            assert len(result.detail.encode()) < 4000
            continue
        assert not np.isinf(result.values).any()
        assert result.time is None or len(result.time) == len(result.values)
        assert all(len(column) == len(result.values) for column in result.regressors.values())
        assert result.data.n == result.n


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("error", RuntimeWarning)
    corpus, failures, case, slowest = samples(), set(), 0, 0.0
    stop = time.monotonic() + arguments.seconds
    while time.monotonic() < stop:
        rng, started = random.Random(f"{arguments.seed}/{case}"), time.process_time()
        data = mutated(rng.choice(corpus), rng)
        try:
            exercise(data, rng)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            frame = next((frame for frame in reversed(frames) if "service" in frame.filename), frames[-1])
            if (where := f"{frame.filename}:{frame.lineno}") not in failures:
                failures.add(where)
                print(f"case {case}: {error!r:.150} at {where}\n  {data!r:.150}", flush=True)
        case, slowest = case + 1, max(slowest, time.process_time() - started)
    print(f"{case} cases, {len(failures)} kinds of failure, slowest {slowest:.2f} s of processor time")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
