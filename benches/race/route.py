#!/usr/bin/env python3
"""Race `convert`, `load`, `split`, `infer` and `--rejects` against their peers, and print Markdown tables."""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import duckdb
import feeds
import polars as pl
from engines import best_of, duckdb_source
from pyarrow import parquet
from race import (
    HERE,
    LOADGATE,
    ROOT,
    arguments,
    freshen,
    load_arguments,
    output,
    peak_megabytes,
    print_row,
    run_loadgate,
    seconds,
    times,
)

FEEDS = ["lineitem", "narrow", "timestamps", "floats_200", "prose", "all_quoted", "bad_1pct", "json_lineitem"]


def assert_same_values(name: str, path: Path, written: Path) -> None:
    """DuckDB, Polars and pyarrow each read back what DuckDB makes of the text."""
    feed = feeds.FEEDS[name]
    digest = f"SELECT count(*), sum(hash({', '.join(column for column, _ in feed.columns)})) FROM "
    connection = duckdb.connect()
    expected = connection.execute(digest + duckdb_source(feed, str(path))).fetchall()
    readers: dict[str, Callable[[Path], object]] = {
        "DuckDB": lambda file: connection.read_parquet(str(file)),
        "Polars": lambda file: pl.read_parquet(file).to_arrow(),
        "pyarrow": parquet.read_table,
    }
    for reader, read in readers.items():
        connection.register("written", read(written))
        if connection.execute(digest + "written").fetchall() != expected:
            sys.exit(f"{name}: {reader} reads other values than the text has")


def race_parquet(name: str, out: Path, args: argparse.Namespace) -> tuple[float, float]:
    path, file = feeds.write(name, args.folder, args.megabytes), out / "rows.parquet"
    freshen(path)
    common, gigabytes = load_arguments(name, path, args.threads), path.stat().st_size / 1e9
    convert, load = [LOADGATE, "convert", *common, "--out", file], [LOADGATE, "load", *common, "--warehouse", out]
    loading = gigabytes / seconds(lambda: run_loadgate(name, path, *load), out, args.repeats)
    converting = gigabytes / seconds(lambda: run_loadgate(name, path, *convert), out, args.repeats)
    size, peak = file.stat().st_size, peak_megabytes(name, path, *convert)
    if not feeds.FEEDS[name].has_bad_rows and not feeds.FEEDS[name].peer_columns:
        assert_same_values(name, path, file)
    peers = {}
    for engine in args.engines:
        file.unlink(missing_ok=True)
        timing = json.loads(
            output(sys.executable, HERE / "engines.py", engine, name, path, args.threads, args.repeats, file)
        )
        if timing:
            peers[engine] = (gigabytes / timing[0], file.stat().st_size)
    best, best_size = max(peers.values(), default=(float("nan"), size))
    speeds = [f"{peers[engine][0]:.2f}" if engine in peers else "-" for engine in args.engines]
    ratios = (converting / best, loading / best)
    print_row(
        name,
        f"{converting:.2f}",
        f"{loading:.2f}",
        *speeds,
        *map(times, ratios),
        f"{size / best_size:.0%}",
        f"{peak:.0f}",
    )
    return ratios


def race_others(out: Path, args: argparse.Namespace) -> None:
    def compare(
        job: str, name: str, command: list[object], peer: str, run_peer: Callable[[Path], object], repeats: int
    ) -> None:
        path = feeds.write(name, args.folder, args.megabytes)
        freshen(path)
        line, gigabytes = [LOADGATE, *command, *load_arguments(name, path, args.threads)], path.stat().st_size / 1e9
        ours = seconds(lambda: run_loadgate(name, path, *line), out, args.repeats)
        peak, theirs = peak_megabytes(name, path, *line), seconds(lambda: run_peer(path), out, repeats)
        print_row(
            job, name, f"{gigabytes / ours:.2f}", peer, f"{gigabytes / theirs:.3f}", times(theirs / ours), f"{peak:.0f}"
        )

    def copy_out(query: str, kind: str, first: str = "") -> None:
        connection = duckdb.connect(config={"threads": args.threads})
        connection.execute(f"{first} COPY (FROM {query}) TO '{out}/peer' (FORMAT {kind})")

    def store_rejects(path: Path) -> None:
        source = duckdb_source(feeds.FEEDS["all_bad"], str(path)).replace("ignore_errors", "store_rejects")
        copy_out("reject_errors", "json", f"CREATE TEMP TABLE good AS FROM {source};")

    print_row("job", "feed", "loadgate, GB/s", "peer", "peer, GB/s", "ratio", "peak MB")
    print_row("---", "---", "--:", "---", "--:", "--:", "--:")
    split: list[object] = ["split", "--good", out / "good.csv", "--bad", out / "bad.csv"]
    compare("split", "bad_1pct", split, "cp", lambda path: output("cp", "--reflink=never", path, out), args.repeats)
    compare(
        "rejects to .jsonl",
        "all_bad",
        ["check", "--rejects", out / "r.jsonl"],
        "DuckDB store_rejects",
        store_rejects,
        1,
    )
    for ending, kind in (("jsonl", "json"), ("csv", "csv")):

        def rewrite(path: Path, kind: str = kind) -> None:
            copy_out(duckdb_source(feeds.FEEDS["lineitem"], str(path)), kind)

        compare(f"convert to .{ending}", "lineitem", ["convert", "--out", out / f"rows.{ending}"], "DuckDB", rewrite, 2)


def race_infer(name: str, args: argparse.Namespace) -> None:
    path = feeds.write(name, args.folder, args.megabytes)
    command = [LOADGATE, "infer", path, "--json", "--threads", args.threads]
    sniff = f"FROM sniff_csv('{path}', sample_size = -1)"
    connection = duckdb.connect(config={"threads": args.threads})
    ours = best_of([lambda: run_loadgate(name, path, *command)[0]], args.repeats)
    theirs = best_of([lambda: len(connection.execute(sniff).fetchall())], 1)
    if ours and theirs:
        gigabytes, peak = path.stat().st_size / 1e9, peak_megabytes(name, path, *command)
        speeds = (f"{gigabytes / ours[0]:.2f}", "DuckDB sniff_csv", f"{gigabytes / theirs[0]:.3f}")
        print_row("infer", name, *speeds, times(theirs[0] / ours[0]), f"{peak:.0f}")


def main() -> None:
    args = arguments(__doc__, FEEDS)
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)
    out = args.folder / "out"
    print_row("GB/s", "convert", "load", *args.engines, "convert over fastest", "load over fastest", "size", "peak MB")
    print_row("---", *["--:"] * (len(args.engines) + 6))
    ratios = [race_parquet(name, out, args) for name in args.feeds]
    means = [times(statistics.geometric_mean(column)) for column in zip(*ratios, strict=True)]
    print_row("**geometric mean**", *[""] * (len(args.engines) + 2), *means, "", "")
    print()
    race_others(out, args)
    for name in ("lineitem", "timestamps", "prose"):
        race_infer(name, args)
    shutil.rmtree(out)


if __name__ == "__main__":
    main()
