"""The feeds of the race: what each holds, and how it is written. Every feed is seeded."""

import gzip
import itertools
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Literal

import shapes

Columns = tuple[tuple[str, str], ...]
Lines = Callable[[Path, int], Iterator[bytes]]

LINEITEM: Columns = (
    ("l_orderkey", "BIGINT"),
    ("l_partkey", "BIGINT"),
    ("l_suppkey", "BIGINT"),
    ("l_linenumber", "BIGINT"),
    ("l_quantity", "DECIMAL(15,2)"),
    ("l_extendedprice", "DECIMAL(15,2)"),
    ("l_discount", "DECIMAL(15,2)"),
    ("l_tax", "DECIMAL(15,2)"),
    ("l_returnflag", "VARCHAR(1)"),
    ("l_linestatus", "VARCHAR(1)"),
    ("l_shipdate", "DATE"),
    ("l_commitdate", "DATE"),
    ("l_receiptdate", "DATE"),
    ("l_shipinstruct", "VARCHAR(25)"),
    ("l_shipmode", "VARCHAR(10)"),
    ("l_comment", "VARCHAR(44)"),
)
LINEITEM_BYTES_PER_SCALE = 750_000_000
WORDS = [
    "the",
    "parcel",
    "was",
    "left",
    "at",
    "a",
    "side",
    "door,",
    "again",
    "café",
    "Zürich",
    "naïve",
    "東京",
    "駅",
    "привет",
    "ευχαριστώ",
    "🙂",
    '""urgent""',
]


@dataclass(frozen=True)
class Feed:
    """JSON lines, or delimited text with one header line, quoted where it needs to be."""

    columns: Columns
    lines: Lines
    multi_line: bool = False
    has_bad_rows: bool = False
    line_end: bytes = b"\n"
    delimiter: str = ","
    has_trailing_delimiter: bool = False
    is_json: bool = False
    dialect: str = "snowflake"
    options: str = "SKIP_HEADER=1 FIELD_OPTIONALLY_ENCLOSED_BY='\"'"
    delivery: Literal["file", "gzip", "folder", "pipe", "redirect"] = "file"
    # Another feed whose file has the same text.
    text_of: str | None = None
    encoding: str = "utf-8"
    # What the peers read in place of `columns`, where their readers cannot convert those.
    peer_columns: Columns | None = None
    # How their queries then make `columns` of that. With none, they do less work than loadgate.
    peer_step: Literal["cut", "parse_json", "parse_us_dates"] | None = None
    # The only peers that can read it, if not all can.
    peers: tuple[str, ...] | None = None
    is_usual: bool = True

    @property
    def fields(self) -> Columns:
        """To a peer, a trailing delimiter starts one more column."""
        columns = self.peer_columns or self.columns
        return (*columns, ("spare", "VARCHAR(1)")) if self.has_trailing_delimiter else columns


def lineitem(folder: Path, size: int) -> Iterator[bytes]:
    """TPC-H lineitem from tpchgen-cli, without its header."""
    scale = round(1.05 * size / LINEITEM_BYTES_PER_SCALE, 4)
    made = folder / f"tpch-{scale}"
    if not made.exists():
        tool = shutil.which("tpchgen-cli", path=Path(sys.executable).parent) or "tpchgen-cli"
        subprocess.run([tool, "csv", "-s", str(scale), "-T", "lineitem", "-o", made], check=True)
    with (made / "lineitem.csv").open("rb") as file:
        next(file)
        yield from (line[:-1] for line in file)


def lineitem_as(change: Callable[[int, list[bytes]], list[bytes]]) -> Lines:
    """Lineitem with each row's fields changed. Only the last field can hold a comma."""

    def lines(folder: Path, size: int) -> Iterator[bytes]:
        for n, line in enumerate(lineitem(folder, size)):
            yield b",".join(change(n, line.split(b",", len(LINEITEM) - 1)))

    return lines


def quote_all(_: int, fields: list[bytes]) -> list[bytes]:
    return [field if field.startswith(b'"') else b'"%s"' % field for field in fields]


def spoil(n: int, fields: list[bytes]) -> list[bytes]:
    """In turn: a word for a number, an impossible date, a field too many, a field too few."""
    match n % 4:
        case 0:
            return [*fields[:5], b"n/a", *fields[6:]]
        case 1:
            return [*fields[:11], b"1996-02-30", *fields[12:]]
        case 2:
            return [*fields, b"spare"]
        case _:
            return fields[:-1]


def spoil_one_in_100(n: int, fields: list[bytes]) -> list[bytes]:
    return spoil(n // 100, fields) if n % 100 == 50 else fields


def random_lines(make: Callable[[Random], str], distinct: int, form: bytes = b"%d,%s") -> Lines:
    """A running id, then one of `distinct` random rows: far more than a branch predictor holds."""

    def lines(_: Path, size: int) -> Iterator[bytes]:
        rng = Random(1)
        pool = [make(rng).encode() for _ in range(distinct)]
        n = 0
        while size > 0:
            n += 1
            line = form % (n, pool[n % distinct])
            size -= len(line) + 1
            yield line

    return lines


def narrow(rng: Random) -> str:
    return f"{rng.randint(-9_999, 99_999) / 100:.2f},{rng.choice(('EUR', 'USD', 'JPY', 'GBP'))}"


def timestamp(rng: Random) -> str:
    day = f"{rng.randint(2000, 2030)}-{rng.choice((1, 3, 5, 7, 8, 10, 12)):02}-{rng.randint(1, 31):02}"
    return f"{day} {rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"


def readings(rng: Random) -> str:
    return (
        f"{timestamp(rng)},{timestamp(rng)}.{rng.randrange(10**6):06},"
        f"{rng.uniform(-90, 90):.6f},{rng.gauss(0, 1)!r},{rng.lognormvariate(0, 8):.4e}"
    )


def floats(rng: Random) -> str:
    return ",".join(f"{rng.gauss(0, 100):.{rng.randint(4, 12)}g}" for _ in range(199))


def prose(rng: Random) -> str:
    lines = (" ".join(rng.choices(WORDS, k=rng.randint(4, 24))) for _ in range(rng.randint(1, 6)))
    return '"{}","{}"'.format(" ".join(rng.choices(WORDS, k=3)), "\n".join(lines))


def lineitem_text(folder: Path, size: int) -> Iterator[bytes]:
    """As TPC-H's own generator writes it: pipes, one of them after the last field."""
    for line in lineitem(folder, size):
        yield b"|".join(line.replace(b'"', b"").split(b",", len(LINEITEM) - 1)) + b"|"


def lineitem_json(folder: Path, size: int) -> Iterator[bytes]:
    marks = ["" if kind.startswith(("BIGINT", "DECIMAL")) else '"' for _, kind in LINEITEM]
    members = (f'"{name}":{mark}%s{mark}' for (name, _), mark in zip(LINEITEM, marks, strict=True))
    template = f"{{{','.join(members)}}}".encode()
    for line in lineitem(folder, size):
        if size > 0:
            document = template % tuple(line.replace(b'"', b"").split(b",", len(LINEITEM) - 1))
            size -= len(document) + 1
            yield document


def events(_: Path, size: int) -> Iterator[bytes]:
    """With spaces, escapes, nested values that no column takes, and keys that come and go."""
    rng = Random(1)

    def event() -> bytes:
        members = {
            "id": rng.getrandbits(48),
            "sent": timestamp(rng),
            "agent": {"name": rng.choice(WORDS), "version": [rng.randrange(99) for _ in range(rng.randrange(4))]},
            "amount": rng.choice((None, round(rng.uniform(0, 999), 2))),
            "score": rng.gauss(0, 1),
            "note": " ".join(rng.choices(WORDS, k=rng.randint(1, 12))),
        }
        return json.dumps({key: value for key, value in members.items() if rng.random() < 0.9 or key == "id"}).encode()

    for line in itertools.cycle([event() for _ in range(200_000)]):
        if size <= 0:
            return
        size -= len(line) + 1
        yield line


BY_NAME = "TYPE=JSON MATCH_BY_COLUMN_NAME=CASE_INSENSITIVE"
EVENTS: Columns = (
    ("id", "BIGINT"),
    ("sent", "TIMESTAMP"),
    ("amount", "DECIMAL(10,2)"),
    ("score", "DOUBLE"),
    ("note", "VARCHAR(400)"),
)
SAME = Feed(LINEITEM, lineitem, text_of="lineitem")
SMALL_FILES = 10_000

FEEDS: dict[str, Feed] = {
    "lineitem": Feed(LINEITEM, lineitem),
    "narrow": Feed(
        (("id", "BIGINT"), ("amount", "DECIMAL(10,2)"), ("currency", "VARCHAR(3)")),
        random_lines(narrow, 500_000),
    ),
    "timestamps": Feed(
        (("id", "BIGINT"), ("sent", "TIMESTAMP"), ("seen", "TIMESTAMP"), *((name, "DOUBLE") for name in "xyz")),
        random_lines(readings, 200_000),
    ),
    "floats_200": Feed(tuple((f"c{i}", "DOUBLE") for i in range(200)), random_lines(floats, 10_000)),
    "prose": Feed(
        (("id", "BIGINT"), ("title", "VARCHAR(200)"), ("body", "VARCHAR(4000)")),
        random_lines(prose, 100_000),
        multi_line=True,
    ),
    "all_quoted": Feed(LINEITEM, lineitem_as(quote_all)),
    "crlf": Feed(LINEITEM, lineitem, line_end=b"\r\n"),
    "bad_1pct": Feed(LINEITEM, lineitem_as(spoil_one_in_100), has_bad_rows=True),
    "all_bad": Feed(LINEITEM, lineitem_as(spoil), has_bad_rows=True),
    "redshift_csv": replace(SAME, dialect="redshift", options="CSV IGNOREHEADER 1"),
    "redshift_text": Feed(
        LINEITEM,
        lineitem_text,
        delimiter="|",
        has_trailing_delimiter=True,
        dialect="redshift",
        options="ESCAPE TRIMBLANKS DATEFORMAT 'YYYY-MM-DD' IGNOREHEADER 1",
    ),
    "matrixone_csv": replace(SAME, dialect="matrixone", options="IGNORE 1 LINES"),
    "json_lineitem": Feed(LINEITEM, lineitem_json, is_json=True, options=BY_NAME),
    "json_events": Feed(EVENTS, events, is_json=True, options=BY_NAME),
    "gzip": replace(SAME, delivery="gzip"),
    "small_files": replace(SAME, delivery="folder"),
    "stdin_file": replace(SAME, delivery="redirect"),
    "stdin_pipe": replace(SAME, delivery="pipe"),
}


def unusual(
    columns: str, row: shapes.Row, form: bytes = b"%d,%s", peers_read: str = "", distinct: int = 200_000
) -> Feed:
    def parse(text: str) -> Columns:
        return tuple((name, kind) for name, kind in map(str.split, text.split(", ")))

    lines = random_lines(row, distinct, form)
    return Feed(parse(columns), lines, peer_columns=parse(peers_read) if peers_read else None, is_usual=False)


ORDER = "id BIGINT, name VARCHAR(20), placed DATE, total DECIMAL(12,2), quantity BIGINT"
SPARSE = ", ".join(column.replace(" ", f"{n} ") for n in range(10) for column in ORDER.split(", ")[1:])
WIDTHS = (10, 20, 10, 12, 8)
TEXTS = "id BIGINT, a VARCHAR, b VARCHAR, c VARCHAR"
FEEDS |= {
    "mixed": unusual(
        "id BIGINT, token VARCHAR(36), ok BOOLEAN, sent TIMESTAMP, x DOUBLE, name VARCHAR(20)", shapes.mixed
    ),
    "sparse_nulls": unusual(f"id BIGINT, {SPARSE}", shapes.sparse, distinct=50_000),
    "short_rows": unusual("id BIGINT, n BIGINT", shapes.short),
    "long_rows": unusual("id BIGINT, body VARCHAR", shapes.long, distinct=1_000),
    "dressed_numbers": unusual(
        "id BIGINT, a DECIMAL(12,2), b DECIMAL(12,2), c BIGINT, d BIGINT",
        shapes.dressed_numbers,
        peers_read="id BIGINT, a VARCHAR, b DECIMAL(12,2), c BIGINT, d VARCHAR",
    ),
    "epochs": unusual(
        "id BIGINT, a TIMESTAMP, b TIMESTAMP, c DECIMAL(12,2)",
        shapes.epochs,
        peers_read="id BIGINT, a BIGINT, b BIGINT, c DECIMAL(12,2)",
    ),
    "us_dates": replace(
        unusual(
            "id BIGINT, a DATE, b DATE, c DECIMAL(12,2)",
            shapes.us_dates,
            peers_read="id BIGINT, a VARCHAR, b VARCHAR, c DECIMAL(12,2)",
        ),
        peer_step="parse_us_dates",
    ),
    "zones": unusual("id BIGINT, a TIMESTAMP_TZ, b TIMESTAMP_TZ, c DECIMAL(12,2)", shapes.zones, peers_read=TEXTS),
    "wide_decimals": unusual("id BIGINT, a DECIMAL(38,0), b DECIMAL(38,10)", shapes.wide_decimals),
    "variant": replace(
        unusual("id BIGINT, body VARIANT", shapes.variant, peers_read="id BIGINT, body VARCHAR", distinct=50_000),
        peer_step="parse_json",
        peers=("DuckDB", "Polars", "ClickHouse"),
    ),
    "long_delimiter": replace(
        unusual(ORDER, shapes.joined("~|~"), b"%d~|~%s"),
        delimiter="~|~",
        options="SKIP_HEADER=1 FIELD_DELIMITER='~|~'",
        peers=("DuckDB",),
    ),
    "fixed_width": replace(
        unusual(ORDER, shapes.fixed_width, b"%10d%s", peers_read="line VARCHAR"),
        dialect="redshift",
        options=f"FIXEDWIDTH '{','.join(f'c{n}:{width}' for n, width in enumerate(WIDTHS))}' IGNOREHEADER 1",
        peer_step="cut",
    ),
    "utf16": replace(
        unusual(ORDER, shapes.joined(",")),
        encoding="utf-16-le",
        options="SKIP_HEADER=1 ENCODING='UTF16LE'",
        peers=("DuckDB", "pyarrow"),
    ),
    "json_reordered": replace(unusual(ORDER, shapes.reordered_json, b'{"id":%d,%s'), is_json=True, options=BY_NAME),
    "json_nested": replace(
        unusual("id BIGINT, body VARIANT", shapes.nested_json, b'{"id": %d, %s', "id BIGINT, body VARCHAR", 50_000),
        is_json=True,
        options=BY_NAME,
        peers=("DuckDB", "ClickHouse"),
    ),
}


def write_text(name: str, folder: Path, megabytes: int) -> Path:
    """The feed's text as one file, written unless an earlier run left it in `folder`."""
    name = FEEDS[name].text_of or name
    feed = FEEDS[name]
    path = folder / f"{name}-{megabytes}.{'jsonl' if feed.is_json else 'csv'}"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        header = [] if feed.is_json else [feed.delimiter.join(column for column, _ in feed.fields).encode()]
        size = megabytes * 10**6 // len("a".encode(feed.encoding))
        lines = (line + feed.line_end for line in itertools.chain(header, feed.lines(folder, size)))
        with partial.open("wb", buffering=1 << 22) as file:
            file.writelines(
                lines if feed.encoding == "utf-8" else (line.decode().encode(feed.encoding) for line in lines)
            )
        partial.rename(path)
    return path


def write(name: str, folder: Path, megabytes: int) -> Path:
    """The feed as it is delivered."""
    text = write_text(name, folder, megabytes)
    delivery = FEEDS[name].delivery
    path = text.with_suffix({"gzip": ".csv.gz", "folder": ".parts"}.get(delivery, text.suffix))
    if path.exists():
        return path
    partial = path.with_suffix(".partial")
    with text.open("rb") as file:
        if delivery == "gzip":
            with gzip.open(partial, "wb", compresslevel=6) as packed:
                shutil.copyfileobj(file, packed)
        else:
            partial.mkdir()
            header, size = next(file), text.stat().st_size // SMALL_FILES
            for n, lines in enumerate(iter(lambda: file.readlines(size), [])):
                (partial / f"{n:05}.csv").write_bytes(header + b"".join(lines))
    return partial.rename(path)
