#!/usr/bin/env python3
"""Time `sql` against `load` and against DuckDB's reject tables, and print a Markdown table."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import feeds
from engines import duckdb_source
from race import LOADGATE, ROOT, arguments, freshen, load_arguments, print_row, run_loadgate, seconds, times


def run_script(script: str, out: Path, threads: int, *options: object) -> tuple[list[list[str]], float]:
    """Returns the last statement's rows, and the peak memory in MB."""
    command = ["env", "time", "-f", "%M", LOADGATE, "sql", "--json", "--warehouse", out, "--threads", threads, *options]
    done = subprocess.run([str(part) for part in command], input=script, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        sys.exit(done.stdout + done.stderr)
    return json.loads(done.stdout.splitlines()[-1])["rows"], int(done.stderr.split()[-1]) / 1000


def race(name: str, out: Path, args: argparse.Namespace) -> None:
    feed, path = feeds.FEEDS[name], feeds.write(name, args.folder, args.megabytes)
    freshen(path)
    columns = ", ".join(map(" ".join, feed.columns))

    def compare(job: str, script: str, options: list[object], peer: str, theirs: float) -> list[list[str]]:
        runs: list[tuple[list[list[str]], float]] = []
        ours = seconds(lambda: runs.append(run_script(script, out, args.threads, *options)), out, args.repeats)
        speeds = [f"{path.stat().st_size / 1e9 / taken:.2f}" for taken in (ours, theirs)]
        print_row(job, name, speeds[0], peer, speeds[1], times(theirs / ours), f"{runs[0][1]:.0f}")
        return runs[0][0]

    load = [LOADGATE, "load", "--warehouse", out, *load_arguments(name, path, args.threads)]
    compare(
        "COPY",
        f"""CREATE TABLE t ({columns});
        COPY INTO t FROM 's3://feeds/' FILES = ('{path.name}') FILE_FORMAT = ({feed.options}) ON_ERROR = CONTINUE""",
        ["--map", f"s3://feeds={path.parent}"],
        "`load`",
        seconds(lambda: run_loadgate(name, path, *load), out, args.repeats),
    )
    if not feed.has_bad_rows:
        return
    lines: list[tuple[int, str]] = []

    def store_rejects() -> None:
        connection = duckdb.connect(config={"threads": args.threads})
        source = duckdb_source(feed, str(path)).replace("ignore_errors", "store_rejects")
        connection.execute(f"SELECT {', '.join(f'count({column})' for column, _ in feed.columns)} FROM {source}")
        connection.fetchall()
        lines[:] = connection.execute("SELECT line, csv_line FROM reject_errors").fetchall()

    found = compare(
        "SELECT of the bad records",
        f"""CREATE EXTERNAL TABLE t ({columns}) INFILE{{'filepath'='{path}'}} FIELDS TERMINATED BY ',' IGNORE 1 LINES;
        SELECT __mo_file_line, __mo_error_text FROM t WHERE __mo_error_message IS NOT NULL""",
        ["--dialect", "matrixone"],
        "DuckDB store_rejects",
        seconds(store_rejects, out, args.repeats),
    )
    # MatrixOne takes a record with a field too many, and DuckDB does not.
    if not found or not {int(line) for line, _ in found} <= {line for line, _ in lines}:
        sys.exit(f"{name}: loadgate and DuckDB disagree on the bad records")


def main() -> None:
    args = arguments(__doc__, ["lineitem", "bad_1pct"])
    subprocess.run(["cargo", "build", "--release", "--quiet", "--features", "sql"], cwd=ROOT, check=True)
    out = args.folder / "out"
    print_row("job", "feed", "loadgate, GB/s", "peer", "peer, GB/s", "ratio", "peak MB")
    print_row("---", "---", "--:", "---", "--:", "--:", "--:")
    for name in args.feeds:
        race(name, out, args)
    small = "CREATE TABLE t (n INT); INSERT INTO t VALUES (1); SELECT n + 1 FROM t"
    taken = seconds(lambda: run_script(small, out, args.threads), out, args.repeats)
    print(f"\nA script of a CREATE TABLE, an INSERT and a SELECT takes {1000 * taken:.0f} ms.")
    shutil.rmtree(out)


if __name__ == "__main__":
    main()
