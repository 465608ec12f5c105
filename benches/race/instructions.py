#!/usr/bin/env python3
"""Count the instructions of each hot path, and compare them with the baseline.

Counts repeat from run to run, whatever else the machine is doing. Valgrind has no AVX-512, so they
are those of the AVX2 path.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import feeds
from race import HERE, LOADGATE, ROOT, load_arguments, run_loadgate

BASELINE = HERE / "instructions.json"
MEGABYTES = 8
# A gain this large fails too, so that the baseline keeps up and the next loss is seen.
MOST_LOSS, MOST_GAIN = 0.05, 0.15
# So that one thread merges as fast as 32 check.
MOST_SERIAL_SHARE = 1 / 32


# Besides `check` on every feed: a feed, and a command that writes into the working folder.
JOBS = [
    *(
        (feed, "convert --out rows.parquet")
        for feed in ("lineitem", "timestamps", "floats_200", "prose", "json_lineitem")
    ),
    *(
        (feed, "convert --out rows.arrow")
        for feed in ("sparse_nulls", "dressed_numbers", "epochs", "us_dates", "wide_decimals", "variant", "fixed_width")
    ),
    *(("lineitem", f"convert --out rows.{ending}") for ending in ("arrow", "jsonl", "csv")),
    ("bad_1pct", "convert --error-columns --out rows.arrow"),
    ("bad_1pct", "split --good good.csv --bad bad.csv"),
    ("all_bad", "check --rejects rejects.jsonl"),
    ("lineitem", "load"),
    ("lineitem", "infer"),
]
# The merge is the one step that a single thread takes for all of a file.
MERGE = "*Merge*::feed"
SERIAL_SHARE_FEEDS = ["lineitem", "prose", "bad_1pct", "json_lineitem"]


def count_instructions(name: str, job: str, path: Path, only_in: str = "") -> int:
    """Runs `job` on the feed `name`, which is at `path`. `only_in` restricts the count to matching functions."""
    tool = ["--tool=callgrind", f"--toggle-collect={only_in}"] if only_in else ["--tool=cachegrind", "--cache-sim=no"]
    valgrind = ["valgrind", *tool, f"--{tool[0].removeprefix('--tool=')}-out-file=/dev/null"]
    arguments = [path, "--json", "--threads", 1] if job == "infer" else load_arguments(name, path, threads=1)
    with tempfile.TemporaryDirectory() as output_directory:
        environment = ["env", f"--chdir={output_directory}", "LOADGATE_SIMD=avx2"]
        rows, log = run_loadgate(name, path, *environment, *valgrind, LOADGATE, *job.split(), *arguments)
    counted = re.search(r"I\s+refs:\s+([1-9][\d,]*)", log)
    if not counted or (rows == 0 and not feeds.FEEDS[name].has_bad_rows):
        sys.exit(f"{name}: {job} did not run:\n{log}")
    return int(counted[1].replace(",", ""))


def count_per_kilobyte(name: str, directory: Path) -> dict[str, int]:
    """Returns the count of each job on the feed `name`, by its key in the baseline."""
    path = feeds.write(name, directory, MEGABYTES)
    text_bytes = feeds.write_text(name, directory, MEGABYTES).stat().st_size
    jobs = ["check", *(job for feed, job in JOBS if feed == name)]
    return {f"{name}: {job}": round(1000 * count_instructions(name, job, path) / text_bytes) for job in jobs}


def measure_serial_share(name: str, directory: Path) -> float:
    """Returns the merge's share of the instructions for a further 64 MB. It reads a file's first block itself."""
    small = feeds.write(name, directory, MEGABYTES)
    large = feeds.write(name, directory, MEGABYTES + 64)

    def count_increase(only_in: str) -> int:
        return count_instructions(name, "check", large, only_in) - count_instructions(name, "check", small, only_in)

    return count_increase(MERGE) / count_increase("")


def write_feeds() -> Path:
    """Returns the directory of the feeds, which are kept until the code that generates them changes."""
    digest = hashlib.sha256(b"".join((HERE / file).read_bytes() for file in ("feeds.py", "shapes.py")))
    directory = ROOT / "target/instruction-feeds" / digest.hexdigest()[:8]
    for name in feeds.FEEDS:
        feeds.write(name, directory, MEGABYTES)
    for name in SERIAL_SHARE_FEEDS:
        feeds.write(name, directory, MEGABYTES + 64)
    return directory


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help="make these counts the baseline")
    args = parser.parse_args()
    # Callgrind finds MERGE by its symbol, which the release profile strips.
    subprocess.run(["cargo", "build", "--profile", "bench", "--locked"], cwd=ROOT, check=True)
    directory = write_feeds()
    # The jobs of one feed share its SQL file, so each feed is one task.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        counts: dict[str, int] = {}
        for feed_counts in pool.map(partial(count_per_kilobyte, directory=directory), feeds.FEEDS):
            counts.update(feed_counts)
        measured = pool.map(partial(measure_serial_share, directory=directory), SERIAL_SHARE_FEEDS)
        shares = dict(zip(SERIAL_SHARE_FEEDS, measured, strict=True))
    if args.update:
        BASELINE.write_text(json.dumps(counts, indent=2) + "\n")
    baseline = json.loads(BASELINE.read_text())
    failed = False
    for name, count in counts.items():
        change = count / baseline[name] - 1
        verdict = "SLOWER" if change > MOST_LOSS else "FASTER: run with --update" if change < -MOST_GAIN else ""
        failed |= bool(verdict)
        print(f"{name:52} {count:7} instructions a kB {change:+7.1%} {verdict}")
    for name, share in shares.items():
        failed |= share > MOST_SERIAL_SHARE
        print(f"{name}: the merge has {share:.2%} of the instructions, and may have {MOST_SERIAL_SHARE:.2%}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
