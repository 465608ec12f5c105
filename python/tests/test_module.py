import datetime
import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
from dataclasses import fields
from decimal import Decimal
from pathlib import Path

import duckdb
import loadgate
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

SQL = "CREATE TABLE t (id INT, amount NUMBER(10,2), day DATE); COPY INTO t FROM @s FILE_FORMAT = (SKIP_HEADER = 1)"
FEED = "id,amount,day\n1,9.50,2026-01-31\n2,<b>free</b>,2026-02-01\n3,,2026-02-02\n"
LOAD = {"schema": "load.sql", "on_error": "continue"}


@pytest.fixture(autouse=True)
def feed(in_own_folder):
    Path("load.sql").write_text(SQL)
    Path("feed.csv").write_text(FEED)


def test_the_report_is_the_commands(command):
    report = loadgate.check("feed.csv", **LOAD)
    assert (report.outcome, report.files[0].errors_seen, report.causes[0].examples[0].line) == ("partial", 1, 3)
    arguments = ["check", "feed.csv", "-s", "load.sql", "--on-error", "continue"]
    printed = command(*arguments)
    assert (printed.returncode, printed.stdout) == (3, f"{report}\n")
    assert report.to_dict() == json.loads(command(*arguments, "--json").stdout)
    assert report.to_dict().keys() <= {field.name for field in fields(report)}


def test_every_option_of_the_command_is_a_keyword(command):
    lines = [line.split() for line in command("check", "-h").stdout.splitlines() if line.lstrip().startswith("-")]
    flags = {next(word for word in line if word.startswith("--"))[2:].replace("-", "_") for line in lines}
    assert flags - {"with", "json", "fail_on", "help"} == set(loadgate.Options.__annotations__) - {"sql", "options"}


def test_a_gate():
    report = loadgate.check(Path("feed.csv"), sql=SQL)
    assert not report and report.abort.line == 3
    with pytest.raises(loadgate.RowsMissingError, match="would abort"):
        report.raise_for_outcome()
    assert loadgate.check(["feed.csv"], sql=SQL, null=["<b>free</b>", ""]).raise_for_outcome()


def test_a_notebook_shows_values_as_text():
    page = loadgate.check("feed.csv", **LOAD)._repr_html_()
    assert "&amp;lt;b&amp;gt;free" in page and page.count("<") == 2


def test_split_convert_load_and_infer():
    assert [output.rows for output in loadgate.split("feed.csv", good="good", bad="bad", **LOAD).outputs] == [2, 1]
    assert Path("bad").read_text() == "id,amount,day\n2,<b>free</b>,2026-02-01\n"
    loadgate.convert("feed.csv", out="rows.parquet", error_columns=True, **LOAD)
    assert pq.read_table("rows.parquet")["__mo_file_line"].to_pylist() == [2, 3, 4]

    loaded = loadgate.load("feed.csv", warehouse="w", **LOAD)
    assert (loaded.job, pa.table(loaded.rejects).num_rows) == (1, 1)
    Path("mended").write_text("id,amount,day\n2,0,2026-02-01\n")
    assert loadgate.load("mended", warehouse="w", retry="last").totals.rows_loaded == 1

    assert loadgate.check("feed.csv", sql=loadgate.infer("feed.csv")).totals.rows_loaded == 3


def test_every_library_takes_the_rows_and_the_rejects():
    rows = loadgate.scan("feed.csv", **LOAD)
    with pytest.raises(loadgate.UsageError):
        _ = rows.report
    expected = [(1, Decimal("9.50"), datetime.date(2026, 1, 31)), (3, None, datetime.date(2026, 2, 2))]
    assert [tuple(row.values()) for row in pa.table(rows).to_pylist()] == expected
    assert pl.DataFrame(rows).rows() == duckdb.sql("FROM rows").fetchall() == expected
    assert pd.DataFrame.from_arrow(rows)["ID"].tolist() == [1, 3]

    rejects = rows.report.rejects
    assert len(rejects) == 1
    assert pl.DataFrame(rejects)["value"].to_list() == ["<b>free</b>"]
    assert duckdb.sql("SELECT line FROM rejects").fetchall() == [(3,)]
    assert pa.table(rejects).column_names == [field.name for field in fields(loadgate.Reject)]


def test_a_scan_that_the_warehouse_would_abort_is_an_error():
    Path("feed.csv").write_text(FEED.replace("free", "\0"))
    rows = loadgate.scan("feed.csv", schema="load.sql")
    with pytest.raises(pa.ArrowException, match="must be discarded: .*is not recognized"):
        pa.table(rows)
    assert rows.report.outcome == "failed"


@pytest.mark.parametrize("bad", [3_999, 4_000, 60_000])
def test_all_rejects_are_there_however_many(bad):
    Path("many.csv").write_text("id\n" + "x,1,\n1,1,\n" * bad)
    report = loadgate.check("many.csv", **LOAD)
    assert pa.table(report.rejects)["line"].to_pylist() == list(range(2, 2 * bad + 2, 2))


def test_a_report_leaves_no_file_behind(monkeypatch):
    os.mkdir("temporary")
    monkeypatch.setenv("TMPDIR", os.path.abspath("temporary"))
    report = loadgate.check("feed.csv", **LOAD)
    assert (os.listdir("temporary"), pa.table(report.rejects).num_rows) == ([], 1)


def test_few_rejects_outlive_their_file_and_many_notice_a_change():
    Path("many.csv").write_text("x,1,\n" * 20_000)
    few, many = loadgate.check("feed.csv", **LOAD), loadgate.check("many.csv", **LOAD)
    os.remove("feed.csv")
    Path("many.csv").write_text("y,1,\n" * 20_000)
    assert pa.table(few.rejects).num_rows == 1
    with pytest.raises(loadgate.ChangedError):
        pa.table(many.rejects)


@pytest.mark.parametrize(
    "files, options, error, words",
    [
        ("absent.csv", LOAD, FileNotFoundError, "absent.csv"),
        ([], LOAD, loadgate.UsageError, "empty"),
        (b"feed.csv", LOAD, TypeError, "bytes"),
        ("feed\0.csv", LOAD, loadgate.FileError, "feed"),
        ("feed.csv", {"sql": "CREATE TABLE t (a NOPE)"}, loadgate.SqlError, "NOPE"),
        ("feed.csv", {"schema": SQL}, loadgate.UsageError, "^schema= takes the path"),
        ("feed.csv", {"on_eror": "continue"}, TypeError, "on_eror"),
        ("feed.csv", {"threads": 0}, loadgate.UsageError, "threads"),
        ("feed.csv", {"dialect": "oracle"}, ValueError, "snowflake"),
        ("feed.csv", {"rejects": "absent/rejects.csv"}, loadgate.FileError, "cannot write"),
    ],
)
def test_errors_are_exceptions(files, options, error, words):
    with pytest.raises(error, match=words):
        loadgate.check(files, **options)


def test_damaged_input_is_a_report_or_an_exception():
    generator, outcomes = random.Random(1), set()
    pq.write_table(pa.table({"id": range(300), "day": ["2026-01-01"] * 300}), "seed.parquet")
    seeds = [FEED.encode(), b'{"id": [' * 2000, Path("seed.parquet").read_bytes()]
    for _ in range(150):
        data = bytearray(generator.choice(seeds))
        for _ in range(generator.randrange(4)):
            data[generator.randrange(len(data))] = generator.randrange(256)
        Path("damaged").write_bytes(data)
        try:
            outcomes.add(loadgate.check("damaged", sql="CREATE TABLE t (id INT, amount FLOAT, day DATE)").outcome)
            pa.table(loadgate.scan("damaged"))
        except (loadgate.Error, pa.ArrowException) as error:
            assert "internal error" not in str(error)
    assert {"loaded", "failed"} <= outcomes


def test_other_threads_run_during_a_check():
    os.mkfifo("pipe")
    # It can write only if the check has let go of the GIL.
    writer = threading.Timer(0.2, Path("pipe").write_text, [FEED])
    writer.start()
    assert loadgate.check("pipe", **LOAD).totals.rows == 3


@pytest.mark.parametrize(
    "call",
    [
        "loadgate.convert(['-'] + ['big.csv'] * 20_000, out='rows.csv', sql=SQL)",
        "all(pyarrow.RecordBatchReader.from_stream(loadgate.scan(['-'] + ['big.csv'] * 20_000, sql=SQL)))",
        "loadgate.check('-', sql=SQL)",
    ],
)
def test_ctrl_c(call):
    rows = "1,9.50,2026-01-31\n" * 500_000
    Path("big.csv").write_text(rows)
    script = f"import loadgate, pyarrow; SQL = {SQL!r}; {call}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as process:
        try:
            # More than the pipe and the engine buffer, so the write returns only after the scan has started.
            process.stdin.write(rows * 4)
            process.stdin.flush()
            if "big.csv" in call:
                process.stdin.close()
            process.send_signal(signal.SIGINT)
            process.wait(60)
        finally:
            process.kill()
        assert "KeyboardInterrupt" in process.stderr.read().splitlines()[-1]
    assert sorted(os.listdir()) == ["big.csv", "feed.csv", "load.sql"]


def test_the_command_has_every_feature(command):
    assert json.loads(command("sql", "--json", "-c", "SELECT 1 + 1 AS n").stdout)["rows"] == [["2"]]
    assert "--on-error" in command("completions", "zsh").stdout
    assert command("--version").stdout == f"loadgate {loadgate.__version__}\n"


def load_directory(warehouse):
    return loadgate.load("in", sql="CREATE TABLE t (n INT)", warehouse=warehouse).job


@pytest.mark.filterwarnings("ignore:.*fork")
def test_load_works_after_a_fork():
    Path("in").mkdir()
    for name in range(40):
        Path(f"in/{name}.csv").write_text(f"{name}\n" * 50_000)
    assert load_directory("parent") == 1
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(load_directory, ["child"]).get(60) == 1
