"""Bytes in, named columns and times out.

`read_table` finds the table in a file; `select` and `select_many` read the columns that a request names and put them
on their grid; `from_arrays` does the same for JSON arrays. They raise only refusals.
"""

from service.tables import arrays
from service.tables.formats import files
from service.tables.formats.json import prometheus
from service.tables.guard import refusing
from service.tables.names import rejoined
from service.tables.structure import selection
from service.tables.table import Table

__all__ = ["Table", "as_utf8", "from_arrays", "read_range", "read_table", "rejoined", "select", "select_many"]

as_utf8 = refusing(files.as_utf8)
read_table = refusing(files.read_table)
read_range = refusing(prometheus.read_range)
select = refusing(selection.select)
select_many = refusing(selection.select_many)
from_arrays = refusing(arrays.from_arrays)
