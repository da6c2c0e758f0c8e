"""Parquet and Arrow IPC, as polars writes them."""

import io
from datetime import datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from service.errors import Refusal
from service.settings import Limits
from tests.tables.samples import DAYS, GAP, read, read_all

WRITERS = [
    ("write_parquet", "zstd"),
    ("write_parquet", "uncompressed"),
    ("write_ipc", "uncompressed"),
    ("write_ipc", "zstd"),
    ("write_ipc_stream", "uncompressed"),
    ("write_ipc_stream", "lz4"),
]


@pytest.fixture(params=WRITERS, ids="-".join)
def saved(request):
    def save(columns):
        method, compression = request.param
        getattr(pl.DataFrame(columns), method)(buffer := io.BytesIO(), compression=compression)
        return buffer.getvalue()

    return save


def test_types(saved):
    columns = {
        "day": DAYS[:3][::-1],
        "^whole.*$": [3, None, 1],
        "decimal": [Decimal("3.5"), Decimal("2.5"), Decimal("1.5")],
        "text": ["3%", "2%", "1%"],
        "nested": [[1], [2], [3]],
    }
    found = read_all(saved(columns))
    assert list(found) == ["^whole.*$", "decimal", "text"]
    np.testing.assert_array_equal(
        [series.values for series in found.values()], [[1, GAP, 3], [1.5, 2.5, 3.5], [1, 2, 3]]
    )
    assert (found["text"].data.start, found["text"].data.step) == ("2024-01-01", "P1D")


def test_a_long_table_with_a_time_zone(saved):
    times = pl.datetime_range(
        datetime(2024, 10, 27), datetime(2024, 10, 27, 5), "1h", time_zone="Europe/Berlin", eager=True
    )
    hosts = pl.Series(["a"] * 7 + ["b"] * 7, dtype=pl.Categorical)
    series = read(saved({"at": pl.concat([times, times]), "host": hosts, "v": range(14)}), "b")
    assert (series.values.tolist(), series.data.start) == (list(range(7, 14)), "2024-10-26T22:00:00Z")


@pytest.mark.parametrize("limit", ["max_cells", "max_values", "max_body_bytes"])
def test_sizes(saved, limit):
    with pytest.raises(Refusal, match=limit):
        read(saved({"v": np.arange(100_000.0)}), limits=Limits(**{limit: 99_999}))


def test_cells_are_counted_before_polars_is_called(saved, monkeypatch):
    body = saved({"v": np.zeros(100_000)})
    monkeypatch.setattr("service.tables.formats.columnar.pl", None)
    with pytest.raises(Refusal, match="max_cells"):
        read(body, limits=Limits(max_cells=99_999))


def test_a_file_that_was_cut_short(saved):
    body = saved({"v": np.sqrt(np.arange(1000.0))})
    with pytest.raises(Refusal, match="cut short"):
        read(body[: len(body) // 2])
