"""A table in rows of Python values, as a sheet or a JSON array of arrays has them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import islice, zip_longest
from typing import Any

from service.errors import Unanswerable
from service.settings import Limits
from service.tables.structure.cells import TEXT
from service.tables.structure.layout import lay_out
from service.tables.structure.rows import DataRows, compact, require_filled
from service.tables.structure.runs import Run, find_run
from service.tables.table import EVERY_ROW, Column, Rows, Table, cell_text, column_of, take

_HEAD_ROWS = 500
_BLOCK_CELLS = 100_000
_FEWEST_BLOCK_ROWS = 100


class _Block:
    """Rows of values. Each column is converted when it is first asked for."""

    def __init__(
        self, rows: list[Sequence[Any]], width: int, convert: Callable[[Sequence[object]], Column], last: bool
    ) -> None:
        self.height, self.width, self.size, self.last = len(rows), width, sum(map(len, rows)), last
        require_filled(self.height, width, self.size)
        values = list(islice(zip_longest(*rows), width))
        values += [(None,) * len(rows)] * (width - len(values))
        self._converted = cache(lambda index: convert(values[index]))

    def column(self, index: int, kind: str = TEXT, rows: Rows = EVERY_ROW) -> Column:
        return compact(take(self._converted(index), rows), kind)


class CellRows:
    """`rows` starts again from the first row each time it is called. They leave out `margin` empty columns."""

    def __init__(self, rows: Callable[[], Iterator[Sequence[Any]]], limits: Limits, margin: int = 0) -> None:
        self._rows, self._limits, self._margin = rows, limits, margin
        self.run: Run = find_run(map(self._texts, islice(rows(), _HEAD_ROWS)))

    def _text(self, value: object) -> str:
        return cell_text(value)

    def _column(self, values: Sequence[object]) -> Column:
        return column_of(values)

    def _texts(self, row: Sequence[Any]) -> list[str]:
        self._limits.require("max_columns", len(row), "columns")
        cells = [self._text(value) for value in row]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def _blocks(self, start: int, width: int) -> Iterator[_Block]:
        remaining = islice(self._rows(), start, None)
        size = max(_BLOCK_CELLS // width, _FEWEST_BLOCK_ROWS)
        block, count = list(islice(remaining, size)), 0
        while block:
            following = list(islice(remaining, size))
            if len(following) < size:  # a footer stays in one block with the rows above it
                block, following = block + following, []
            count += len(block)
            self._limits.require("max_cells", count * width, "cells")
            yield _Block(block, width, self._column, last=not following)
            block = following

    def table(self) -> Table:
        if not self.run.members:
            raise Unanswerable("no_values", "No rows of numbers were found. Send a table with a column of numbers.")
        layout = lay_out(self.run)
        return DataRows(partial(self._blocks, layout.start, layout.width), layout, self._limits).table(self._margin)
