"""The engines of the race. Each converts every column of a feed, and returns its good rows.

Run as a script, it times one engine in a process of its own, after its import:

    engines.py ENGINE FEED PATH THREADS REPEATS [OUT]

With OUT, it writes the rows there as Snappy Parquet. If OUT is `table`, it keeps them in memory.
"""

import itertools
import json
import os
import re
import sys
import time
from collections.abc import Callable
from typing import Any

from feeds import FEEDS, WIDTHS, Columns, Feed

# One way to run an engine. Where an engine has several, the quickest counts.
Way = Callable[[], int]
IN_MEMORY = "table"
US_DATE = "%m/%d/%Y"
# Where each fixed-width field starts, and its width.
CUTS = list(zip(itertools.accumulate(WIDTHS, initial=0), WIDTHS, strict=False))


def stepped(feed: Feed, cut: Callable[[int, int, int], Any], parse: dict[str, Callable[[str], Any]]) -> dict[str, Any]:
    """An engine's expression for each column that the feed's `peer_step` makes. `cut` gets the column's number too."""
    if feed.peer_step == "cut":
        return {name: cut(n, *CUTS[n]) for n, (name, _) in enumerate(feed.columns)}
    return {name: parse[kind](name) for name, kind in feed.columns if feed.peer_step and kind in parse}


def select_list(feed: Feed, made: dict[str, str]) -> str:
    columns = feed.columns if made else feed.fields
    return ", ".join(f"{made[name]} AS {name}_" if name in made else name for name, _ in columns)


def duckdb_ways(feed: Feed, path: str, threads: int, out: str | None) -> list[Way]:
    import duckdb

    connection = duckdb.connect(config={"threads": threads})
    if out == IN_MEMORY:
        return [lambda: len(connection.sql(f"FROM {duckdb_source(feed, path)}").to_arrow_table())]
    if out:
        copy = f"COPY (FROM {duckdb_source(feed, path)}) TO '{out}' (FORMAT parquet, COMPRESSION snappy)"
        return [lambda: int(connection.execute(copy).fetchall()[0][0])]
    return [
        lambda: int(connection.execute(f"SELECT count(COLUMNS(*)) FROM {duckdb_source(feed, path)}").fetchall()[0][0])
    ]


def duckdb_source(feed: Feed, path: str) -> str:
    if feed.is_json:
        return f"read_json('{path}', columns = {dict(feed.fields)}, format = 'newline_delimited')"
    made = stepped(
        feed,
        lambda n, start, width: f"trim(substr(line, {start + 1}, {width}))::{feed.columns[n][1]}",
        {"VARIANT": lambda name: f"{name}::JSON", "DATE": lambda name: f"strptime({name}, '{US_DATE}')::DATE"},
    )
    source = f"""read_csv('{path}', columns = {dict(feed.fields)}, header = true, auto_detect = false,
        delim = '{feed.delimiter}', quote = '"', escape = '"', encoding = '{feed.encoding.removesuffix("-le")}', ignore_errors = {feed.has_bad_rows})"""
    return f"(SELECT {select_list(feed, made)} FROM {source})" if made else source


def typed(columns: Columns, types: dict[str, Any], decimal: Callable[[int, int], Any]) -> dict[str, Any]:
    """The columns in an engine's own types."""

    def convert(sql: str) -> Any:
        name, *sizes = re.findall(r"\w+", sql)
        return decimal(*map(int, sizes)) if name == "DECIMAL" else types[name]

    return {name: convert(sql) for name, sql in columns}


def polars_ways(feed: Feed, path: str, threads: int, out: str | None) -> list[Way]:
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    import polars as pl

    def decimal(precision: int, scale: int) -> Any:
        """It cannot read a whole JSON number as a decimal."""
        return pl.Float64 if feed.is_json else pl.Decimal(precision, scale)

    types: dict[str, Any] = {"BIGINT": pl.Int64, "DOUBLE": pl.Float64, "VARCHAR": pl.String, "BOOLEAN": pl.Boolean}
    types |= {"DATE": pl.Date, "TIMESTAMP": pl.Datetime("us")}
    schema = typed(feed.fields, types, decimal)

    def cut(n: int, start: int, width: int) -> Any:
        text, [kind] = pl.col("line").str.slice(start, width), typed(feed.columns[n : n + 1], types, decimal).values()
        return text.str.to_date("%F") if kind == pl.Date else text.str.strip_chars().cast(kind)

    parsers = {
        "VARIANT": lambda name: pl.col(name).str.json_path_match("$"),
        "DATE": lambda name: pl.col(name).str.to_date(US_DATE),
    }
    made = stepped(feed, cut, parsers)
    options: dict[str, Any] = {"schema": schema, "ignore_errors": feed.has_bad_rows}
    read: Callable[..., Any]
    scan: Callable[..., Any]
    if feed.is_json:
        read, scan = pl.read_ndjson, pl.scan_ndjson
    else:
        read, scan = pl.read_csv, pl.scan_csv
        options |= {"separator": feed.delimiter, "truncate_ragged_lines": feed.has_bad_rows}

    def rows(source: Callable[..., Any]) -> Any:
        table = source(path, **options)
        return table.with_columns(**made).drop("line", strict=False) if made else table

    if out == IN_MEMORY:
        return [lambda: rows(read).height, lambda: rows(scan).collect(engine="streaming").height]
    if out:
        return [
            lambda: rows(scan).sink_parquet(out, compression="snappy") or 0,
            lambda: rows(read).write_parquet(out, compression="snappy") or 0,
        ]
    counts = rows(scan).select(pl.all().count())
    return [lambda: rows(read).height, lambda: int(counts.collect(engine="streaming").item(0, 0))]


def pyarrow_ways(feed: Feed, path: str, threads: int, out: str | None) -> list[Way]:
    import pyarrow as pa
    from pyarrow import compute, csv, json, parquet

    def finish(table: Any) -> int:
        def cut(n: int, start: int, width: int) -> Any:
            text = compute.ascii_trim_whitespace(compute.utf8_slice_codeunits(table["line"], start, start + width))
            return text.cast(*typed(feed.columns[n : n + 1], types, pa.decimal128).values())

        made = stepped(feed, cut, {"DATE": lambda name: compute.strptime(table[name], US_DATE, "s").cast(pa.date32())})
        if made:
            table = pa.table({name: made[name] if name in made else table[name] for name, _ in feed.columns})
        if out and out != IN_MEMORY:
            parquet.write_table(table, out, compression="snappy")
        return int(table.num_rows)

    if feed.has_bad_rows:  # It cannot go on past a value that does not convert.
        return []
    pa.set_cpu_count(threads)
    types = {"BIGINT": pa.int64(), "DOUBLE": pa.float64(), "VARCHAR": pa.string(), "DATE": pa.date32()}
    types |= {"TIMESTAMP": pa.timestamp("us"), "BOOLEAN": pa.bool_()}
    schema = typed(feed.fields, types, pa.decimal128)
    if feed.is_json:  # It reads a date only as a timestamp.
        fields = {name: pa.timestamp("s") if kind == pa.date32() else kind for name, kind in schema.items()}
        wanted = json.ParseOptions(explicit_schema=pa.schema(fields), unexpected_field_behavior="ignore")
        return [lambda: finish(json.read_json(path, parse_options=wanted))]
    parse = csv.ParseOptions(delimiter=feed.delimiter, newlines_in_values=feed.multi_line)
    convert = csv.ConvertOptions(column_types=schema)
    read = csv.ReadOptions(encoding=feed.encoding)
    return [lambda: finish(csv.read_csv(path, read_options=read, parse_options=parse, convert_options=convert))]


def clickhouse_ways(feed: Feed, path: str, threads: int, out: str | None) -> list[Way]:
    import chdb

    types = {"BIGINT": "Int64", "DOUBLE": "Float64", "VARCHAR": "String", "DATE": "Date32", "BOOLEAN": "Bool"}
    types |= {"TIMESTAMP": "DateTime64(6)"}

    def own(columns: Columns) -> dict[str, Any]:
        return typed(columns, types, lambda precision, scale: f"Decimal({precision},{scale})")

    def cut(n: int, start: int, width: int) -> str:
        return f"CAST(trimBoth(substring(line, {start + 1}, {width})) AS {own(feed.columns)[feed.columns[n][0]]})"

    parsers = {
        "VARIANT": lambda name: f"if(isValidJSON({name}), {name}, '')",
        "DATE": lambda name: f"toDate32(parseDateTimeInJodaSyntax({name}, 'M/d/yyyy'))",
    }
    made = stepped(feed, cut, parsers)
    structure = ", ".join(f"{name} {kind}" for name, kind in own(feed.fields).items())
    kind = "JSONEachRow" if feed.is_json else "CSVWithNames"
    source = f"file('{path}', {kind}, '{structure}')"
    source = f"(SELECT {select_list(feed, made)} FROM {source})" if made else source
    write = f"INSERT INTO FUNCTION file('{out}', Parquet) SELECT * FROM {source}"
    query = f"""
        {write if out else f"SELECT count() FROM {source} WHERE NOT ignore(*)"}
        SETTINGS max_threads = {threads}, max_parsing_threads = {threads}, optimize_count_from_files = 0,
            engine_file_truncate_on_insert = 1, output_format_parquet_compression_method = 'snappy',
            input_format_csv_trim_whitespaces = {int(feed.peer_step != "cut")},
            format_csv_delimiter = '{feed.delimiter}', input_format_allow_errors_num = {10**12 if feed.has_bad_rows else 0}"""
    run: Callable[[str, str], object] = chdb.query
    return [lambda: int(str(run(query, "CSV")) or 0)]


# By the name in the table: the module that must be installed, and the ways to run it.
ENGINES: dict[str, tuple[str, Callable[[Feed, str, int, str | None], list[Way]]]] = {
    "DuckDB": ("duckdb", duckdb_ways),
    "Polars": ("polars", polars_ways),
    "pyarrow": ("pyarrow", pyarrow_ways),
    "ClickHouse": ("chdb", clickhouse_ways),
}
# A run that takes longer is far from the fastest, and is not repeated.
SLOW_SECONDS = 4.0


def best_of(ways: list[Way], repeats: int) -> tuple[float, int] | None:
    """The seconds and rows of the quickest run."""
    runs = []
    for way in ways:
        for _ in range(repeats):
            start = time.perf_counter()
            rows = way()
            runs.append((time.perf_counter() - start, rows))
            if runs[-1][0] > SLOW_SECONDS:
                break
    return min(runs, default=None)


if __name__ == "__main__":
    engine, feed, path, threads, repeats, out = [*sys.argv[1:], ""][:6]
    can_read = engine in (FEEDS[feed].peers or ENGINES)
    ways = ENGINES[engine][1](FEEDS[feed], path, int(threads), out or None) if can_read else []
    print(json.dumps(best_of(ways, int(repeats))))
