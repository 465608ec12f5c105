#!/usr/bin/env python3
"""Write the feeds, race loadgate against the installed peers, and print a Markdown table."""

import argparse
import importlib.util
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import chart
import feeds
from engines import ENGINES, best_of

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
LOADGATE = ROOT / "target/release/loadgate"
RUST_PEERS = ROOT / "target/race/release/rust-peers"


@dataclass
class Result:
    """One feed's speeds, in GB/s."""

    feed: str
    speeds: dict[str, float]
    peak_megabytes: float

    def over(self, *peers: str) -> float | None:
        best = max((self.speeds[peer] for peer in peers if peer in self.speeds), default=None)
        return best and self.speeds["loadgate"] / best


def output(*command: object) -> str:
    return subprocess.run([str(part) for part in command], stdout=subprocess.PIPE, text=True, check=True).stdout


def load_arguments(name: str, path: Path, threads: int) -> list[str]:
    """Writes the feed's table beside it, and returns the arguments that follow loadgate's command."""
    feed, schema = feeds.FEEDS[name], path.with_name(f"{name}.sql")
    schema.write_text(f"CREATE TABLE t ({', '.join(map(' '.join, feed.columns))});\n")
    source = "-" if feed.delivery in ("pipe", "redirect") else str(path)
    options = ["--dialect", feed.dialect, "--with", feed.options, "--on-error", "continue"]
    return [source, "-s", str(schema), *options, "--json", "--threads", str(threads)]


def run_loadgate(name: str, path: Path, *command: object) -> tuple[int, str]:
    """Runs a command that ends in a report, and returns the good rows and its standard error."""
    line, delivery = shlex.join(map(str, command)), feeds.FEEDS[name].delivery
    source = shlex.quote(str(path))
    line = {"pipe": f"cat {source} | {line}", "redirect": f"exec {line} < {source}"}.get(delivery, f"exec {line}")
    done = subprocess.run(line, shell=True, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 3):
        sys.exit(f"{name}: {done.stderr}")
    totals = json.loads(done.stdout)["totals"]
    return int(totals["rows"] - totals["rows_rejected"]), done.stderr


def peak_megabytes(name: str, path: Path, *command: object) -> float:
    """A child of this process would start with all of its memory, so GNU time measures."""
    return int(run_loadgate(name, path, "env", "time", "-f", "%M", *command)[1].split()[-1]) / 1000


def seconds(run: Callable[[], object], out: Path, repeats: int) -> float:
    """Each run starts with an empty `out`, so that none pays for removing the last one's files."""

    def once() -> float:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        timing = best_of([lambda: int(bool(run()))], 1)
        return timing[0] if timing else 0.0

    return min(once() for _ in range(repeats))


def freshen(path: Path) -> None:
    """Writes the file again, so that the page cache holds it alike in every run of the race."""
    copy = path.with_suffix(".partial")
    with path.open("rb") as old, copy.open("wb") as new:
        shutil.copyfileobj(old, new, 1 << 22)
        os.fsync(new.fileno())
    copy.rename(path)


def race(name: str, args: argparse.Namespace) -> Result:
    feed, path = feeds.FEEDS[name], feeds.write(name, args.folder, args.megabytes)
    command = [LOADGATE, "check", *load_arguments(name, path, args.threads)]
    if path.is_file():
        freshen(path)

    def rust_peer(mode: str, *more: str) -> int:
        return int(output(RUST_PEERS, mode, path, args.threads, *more))

    csveee = ["dirty" if feed.has_bad_rows else "clean", *(kind for _, kind in feed.columns)]
    runs = {"loadgate": best_of([lambda: run_loadgate(name, path, *command)[0]], args.repeats)}
    alone = [*command[:-1], 1]
    runs["1 thread"] = best_of([lambda: run_loadgate(name, path, *alone)[0]], args.repeats)
    if feed.delivery == "file":
        runs["newlines"] = best_of([partial(rust_peer, "newlines")], args.repeats)
        if feed.delimiter == "," and feed.is_usual and not feed.is_json:
            runs["csveee"] = best_of(
                [partial(rust_peer, "csveee", io, *csveee) for io in ("read", "mmap")], args.repeats
            )
    for engine in args.engines:
        if feed.delivery in ("file", "gzip"):
            timing = output(sys.executable, HERE / "engines.py", engine, name, path, args.threads, args.repeats)
            runs[engine] = json.loads(timing)
    finished = {entrant: run for entrant, run in runs.items() if run}

    # Engines differ in what they do with a bad row, but not on a clean feed.
    compared = ["loadgate", "csveee"] if feed.has_bad_rows else finished.keys() - {"newlines"}
    rows = {entrant: finished[entrant][1] for entrant in compared}
    if len(set(rows.values())) > 1:
        sys.exit(f"{name}: the entrants disagree on the number of good rows: {rows}")
    gigabytes = feeds.write_text(name, args.folder, args.megabytes).stat().st_size / 1e9
    speeds = {entrant: gigabytes / seconds for entrant, (seconds, _) in finished.items()}
    return Result(name, speeds, peak_megabytes(name, path, *command))


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def times(ratio: float | None) -> str:
    return f"{ratio:.1f}x" if ratio else "-"


def arguments(description: str, usual_feeds: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("feeds", nargs="*", default=usual_feeds, metavar="FEED", help=", ".join(feeds.FEEDS))
    parser.add_argument("--engines", nargs="*", default=list(ENGINES), choices=ENGINES)
    parser.add_argument("--folder", type=Path, default=ROOT / "target/feeds", help="where feeds are kept")
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=5, help="the quickest of this many runs counts")
    parser.add_argument("--chart", type=Path, help="where race.py draws its SVG chart")
    args = parser.parse_args()
    args.engines = [engine for engine in args.engines if importlib.util.find_spec(ENGINES[engine][0])]
    return args


def main() -> None:
    args = arguments(__doc__, list(feeds.FEEDS))
    build = ["cargo", "build", "--release", "--quiet"]
    subprocess.run(build, cwd=ROOT, check=True)
    subprocess.run([*build, "--target-dir", RUST_PEERS.parent.parent], cwd=HERE / "rust_peers", check=True)

    entrants = ["newlines", "loadgate", "1 thread", "csveee", *args.engines]
    print_row("GB/s", *entrants, "over fastest engine", "over csveee", "peak MB")
    print_row("---", *["--:"] * (len(entrants) + 3))
    ratios, bars = [], []
    for name in args.feeds:
        result = race(name, args)
        over = (result.over(*ENGINES), result.over("csveee"))
        if feeds.FEEDS[name].delivery == "file" and feeds.FEEDS[name].is_usual and not feeds.FEEDS[name].is_json:
            ratios.append(over)
            engine = max(args.engines, key=lambda engine: result.speeds.get(engine, 0), default="loadgate")
            bars.append((name, result.speeds["loadgate"], engine, result.speeds[engine]))
        speeds = [f"{result.speeds[entrant]:.2f}" if entrant in result.speeds else "-" for entrant in entrants]
        print_row(name, *speeds, *map(times, over), f"{result.peak_megabytes:.0f}")
    columns = ([ratio for ratio in column if ratio] for column in zip(*ratios, strict=True))
    means = [times(statistics.geometric_mean(column) if column else None) for column in columns]
    print_row("**geometric mean of the usual CSV and text feeds**", *[""] * len(entrants), *means, "")
    if args.chart:
        args.chart.write_text(chart.svg(bars))


if __name__ == "__main__":
    main()
