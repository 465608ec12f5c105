#!/usr/bin/env python3
"""Time the Python module, S3 and Dask, and print Markdown tables.

The module must be installed from this checkout, and `weed` must be on the PATH.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import feeds
import loadgate
import pyarrow as pa
import s3_server
from distributed import Client
from race import HERE, LOADGATE, ROOT, arguments, freshen, load_arguments, output, peak_megabytes, print_row, times

FEEDS = ["lineitem", "narrow", "timestamps", "floats_200", "prose", "bad_1pct", "json_lineitem"]
PEERS = ["DuckDB", "Polars", "pyarrow"]
RANGE_BYTES = 8 << 20


def quickest(repeats: int, *runs: Callable[[], object]) -> list[float]:
    """The runs take turns, so that the machine's moods fall on all alike."""

    def once(run: Callable[[], object]) -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    return [min(column) for column in zip(*([once(run) for run in runs] for _ in range(repeats)), strict=True)]


def options(name: str, path: Path) -> dict[str, Any]:
    feed = feeds.FEEDS[name]
    schema = path.with_name(f"{name}.sql")
    return {"schema": schema, "dialect": feed.dialect, "options": feed.options, "on_error": "continue"}


def command(*arguments: object) -> None:
    if subprocess.run([LOADGATE, *map(str, arguments)], stdout=subprocess.DEVNULL, check=False).returncode == 2:
        sys.exit("loadgate could not run")


def race_python(name: str, args: argparse.Namespace) -> None:
    path = feeds.write(name, args.folder, args.megabytes)
    freshen(path)
    line, gigabytes = load_arguments(name, path, args.threads), path.stat().st_size / 1e9
    given = {**options(name, path), "threads": args.threads}
    shell, module = quickest(4 * args.repeats, partial(command, "check", *line), partial(loadgate.check, path, **given))
    [scan] = quickest(args.repeats, lambda: pa.table(loadgate.scan(path, **given)))
    script = (sys.executable, HERE / "engines.py")
    peers = [json.loads(output(*script, engine, name, path, args.threads, args.repeats, "table")) for engine in PEERS]
    seconds = [shell, module, scan, *(peer and peer[0] for peer in peers)]
    speeds = [f"{gigabytes / taken:.2f}" if taken else "-" for taken in seconds]
    print_row(name, *speeds[:2], f"{shell / module:.0%}", *speeds[2:], times(min(filter(None, seconds[3:])) / scan))


def download(url: str, size: int, connections: int) -> None:
    """Ranges over several connections, into buffers that are used again and never read."""
    parts = urlsplit(url)

    def fetch(first: int) -> None:
        connection, buffer = HTTPConnection(parts.netloc), bytearray(RANGE_BYTES)
        for start in range(first * RANGE_BYTES, size, connections * RANGE_BYTES):
            connection.request(
                "GET", f"{parts.path}?{parts.query}", headers={"Range": f"bytes={start}-{start + RANGE_BYTES - 1}"}
            )
            if connection.getresponse().readinto(buffer) != min(RANGE_BYTES, size - start):
                sys.exit("the download is short")

    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(fetch, range(connections)))


def race_s3(endpoint: str, name: str, args: argparse.Namespace) -> None:
    path, s3 = feeds.write(name, args.folder, args.megabytes), s3_server.client(endpoint)
    s3.upload_file(path, s3_server.BUCKET, name)
    url, size = s3.generate_presigned_url("get_object", {"Bucket": s3_server.BUCKET, "Key": name}), path.stat().st_size
    line = ["check", f"s3://{s3_server.BUCKET}/{name}", *load_arguments(name, path, args.threads)[1:]]
    downloads = (partial(download, url, size, connections) for connections in (2, 4, 12))
    check, *plain = quickest(args.repeats, partial(command, *line), *downloads)
    peak = peak_megabytes(name, path, LOADGATE, *line)
    print_row(
        name, f"{size / 1e9 / check:.2f}", f"{size / 1e9 / min(plain):.2f}", f"{min(plain) / check:.0%}", f"{peak:.0f}"
    )


def race_dask(name: str, args: argparse.Namespace) -> None:
    path = feeds.write(name, args.folder, args.megabytes)
    load_arguments(name, path, args.threads)
    given, size, out = options(name, path), path.stat().st_size, args.folder / "rows.parquet"
    with Client(n_workers=args.threads, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        print_row("job", "tasks", "seconds", "client and scheduler, CPU seconds")
        print_row("---", "--:", "--:", "--:")
        jobs: dict[str, Callable[..., object]] = {
            "check": loadgate.check,
            "convert": partial(loadgate.convert, out=out),
        }
        for job, run in jobs.items():
            for task_bytes in (0, 128 << 20, 1 << 20):
                spread = {"client": client, "task_bytes": task_bytes} if task_bytes else {}
                before = time.process_time()
                [seconds] = quickest(args.repeats, partial(run, path, **given, **spread))
                own = (time.process_time() - before) / args.repeats
                print_row(job, str(-(-size // task_bytes)) if spread else "none", f"{seconds:.3f}", f"{own:.3f}")
    out.unlink()


def main() -> None:
    args = arguments(__doc__, FEEDS)
    subprocess.run(["cargo", "build", "--release", "--quiet", "--features", "cloud"], cwd=ROOT, check=True)
    print_row("GB/s", "command", "`check`", "of the command", "`scan`", *PEERS, "`scan` over fastest")
    print_row("---", *["--:"] * (len(PEERS) + 5))
    for name in args.feeds:
        race_python(name, args)
    print()
    print_row("GB/s", "check", "download", "of the download", "peak MB")
    print_row("---", *["--:"] * 4)
    with s3_server.serve() as endpoint:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(s3_server.environment(endpoint))
        for name in args.feeds[:2]:
            race_s3(endpoint, name, args)
    print()
    race_dask(args.feeds[0], args)


if __name__ == "__main__":
    main()
