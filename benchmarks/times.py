"""CPU time to read a CSV and lay it on its schedule, for several kinds of times: python -m benchmarks.times"""

import time

import numpy as np
import polars as pl

from service.settings import Limits
from service.tables import read_table, select

LIMITS = Limits()


def files(count: int) -> dict[str, bytes]:
    random = np.random.default_rng(1)
    ticks = np.arange(count)
    minutes = {
        "steady": ticks,
        "1% absent": np.cumsum(random.geometric(0.99, count)),
        "jittered": ticks + random.uniform(-0.1, 0.1, count),
        "opening hours": ticks // 390 * 1440 + 570 + ticks % 390,
    }
    values = pl.Series("value", random.normal(size=count).round(4))

    def moments(kind: str) -> pl.Series:
        return pl.Series(np.datetime64("2020-01-01", "ms") + (60 * minutes[kind]).astype(int) * 1000)

    def saved(**columns: pl.Series) -> bytes:
        return pl.DataFrame({**columns, "value": values}).write_csv().encode()

    steady = moments("steady").dt
    return {kind: saved(time=moments(kind).dt.to_string("%F %T")) for kind in minutes} | {
        "day first": saved(time=steady.to_string("%d/%m/%Y %R")),
        "month names": saved(time=steady.to_string("%d %b %Y %R")),
        "date and time": saved(date=steady.to_string("%F"), time=steady.to_string("%T")),
    }


def main() -> None:
    for count, repeats in ((100, 50), (10_000, 30), (1_000_000, 3)):
        for kind, file in files(count).items():
            seconds = []
            for _ in range(repeats):
                start = time.process_time()
                select(read_table(file, LIMITS), LIMITS, "value", None, ())
                seconds.append(time.process_time() - start)
            print(f"{count:>9,} {kind:<14} {1000 * min(seconds):8.2f} ms")


if __name__ == "__main__":
    main()
