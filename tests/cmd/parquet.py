"""Judges Parquet files with pyarrow and DuckDB.

parquet.py NAME...: exits with an error unless both read from NAME.parquet what NAME.csv holds, the
statistics are true, and filtered queries find all their rows. Prints the rows and the row groups.
"""
import csv
import re
import sys

import duckdb
import pyarrow.compute
import pyarrow.parquet

csv.field_size_limit(1 << 30)


def plain(value):
    """NaN equals itself, the zeros differ, and CSV has one spelling for empty and missing."""
    return repr(value) if isinstance(value, float) else None if value == "" else value


def parse(cell, kind):
    if kind == "string":
        return re.sub(r"^'('*[-=+@\t\r])", r"\1", cell) if cell.startswith("'") else cell
    return None if cell == "" else float(cell) if kind == "double" else int(cell)


def same(what, got, want):
    assert len(got) == len(want), f"{what}: {len(got)} values, not {len(want)}"
    if got != want or what[1] == "double":
        for row, (g, w) in enumerate(zip(got, want)):
            assert plain(g) == plain(w), f"{what}: row {row} has {g!r}, not {w!r}"


def check_statistics(file, position, values):
    start = 0
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        stats = group.column(position).statistics
        present = [v for v in values[start:start + group.num_rows] if v is not None]
        start += group.num_rows
        assert stats.null_count == group.num_rows - len(present)
        if stats.has_min_max:
            assert (stats.min, stats.max) == (min(present), max(present))
        else:
            assert not present or any(v != v or len(str(v).encode()) > 256 for v in present)


def check_filters(path, name, kind, values):
    present = sorted(v for v in values if v is not None and v == v)
    for value in {present[0], present[len(present) // 2], present[-1]} if present else ():
        count = present.count(value)
        wanted = pyarrow.compute.field(name) == pyarrow.scalar(value, kind)
        assert pyarrow.parquet.read_table(path, columns=[name], filters=wanted).num_rows == count
        quoted = name.replace('"', '""')
        query = f'select count(*) from read_parquet(?) where "{quoted}" = ?'
        assert duckdb.execute(query, [path, value]).fetchone()[0] == count, (path, name, value)


def check(stem):
    path = stem + ".parquet"
    with open(stem + ".csv", newline="", encoding="utf-8") as text:
        header, *rows = csv.reader(text)
    file = pyarrow.parquet.ParquetFile(path, page_checksum_verification=True)
    table, other = file.read(), duckdb.read_parquet(path)
    other_rows = other.fetchall()
    assert table.column_names == other.columns == [parse(name, "string") for name in header]
    for i, field in enumerate(table.schema):
        kind, values = str(field.type), table.column(i).to_pylist()
        want = [parse(row[i], kind) for row in rows]
        same((path, kind, field.name, "pyarrow"), values, want)
        same((path, kind, field.name, "DuckDB"), [row[i] for row in other_rows], want)
        check_statistics(file, i, values)
        check_filters(path, field.name, field.type, values)
    print(stem, len(rows), file.num_row_groups)


for argument in sys.argv[1:]:
    check(argument)
