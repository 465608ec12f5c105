import gzip
import os
import signal
import threading
from pathlib import Path

import loadgate
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, Event, WorkerPlugin, get_task_stream

SQL = """CREATE TABLE t (id INT AUTOINCREMENT, n INT, s TEXT);
    COPY INTO t (n, s) FROM @s FILE_FORMAT = (SKIP_HEADER = 1 FIELD_OPTIONALLY_ENCLOSED_BY = '"')"""


@pytest.fixture(scope="module")
def client(no_ambient_settings):
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        yield client


def feed(rows, bad_every):
    return "n,s\n" + "".join(f'{"x" * (n % bad_every == 7)}{n},"one\ntwo, {n}"\n' for n in range(rows))


@pytest.fixture
def folder():
    os.mkdir("in")
    Path("in/a.csv").write_text(feed(100_000, 1_000))
    Path("in/b.csv.gz").write_bytes(gzip.compress(feed(30_000, 10).encode()))
    Path("in/c.csv").write_text("")
    for n in range(20):
        Path(f"in/d{n}.csv").write_text(feed(10, 10))
    return "in"


@pytest.mark.parametrize(
    "limit",
    [{"on_error": action} for action in ["abort", "continue", "skip_file_100", "skip_file_101"]] + [{"max_error": 77}],
)
def test_the_report_and_rows_are_one_machines(client, folder, limit):
    spread = {"client": client, "task_bytes": 200_000}
    alone = loadgate.check(folder, sql=SQL, **limit)
    with get_task_stream(client) as tasks:
        report = loadgate.check(folder, sql=SQL, **limit, **spread)
    assert len({task["worker"] for task in tasks.data}) == 2
    assert report.to_dict() == alone.to_dict()
    assert pa.table(report.rejects) == pa.table(alone.rejects)

    for ending, read in [("parquet", pq.read_table), ("csv.gz", lambda path: gzip.decompress(Path(path).read_bytes()))]:
        loadgate.convert(folder, out=f"alone.{ending}", sql=SQL, **limit)
        loadgate.convert(folder, out=f"spread.{ending}", sql=SQL, **limit, **spread)
        assert os.path.exists(f"spread.{ending}") == (alone.abort is None)
        assert alone.abort or read(f"spread.{ending}") == read(f"alone.{ending}")


def test_a_quoted_newline_on_the_edge_of_a_range(client):
    # The quoted lines look like records, and no quote near the edge tells otherwise.
    text = feed(100, 10) + '1,"' + "2,inside\n" * 9_000 + '"\n' + feed(100, 10)[4:]
    Path("feed.csv").write_text(text)
    alone = loadgate.check("feed.csv", sql=SQL, on_error="continue")
    assert (alone.totals.rows, alone.totals.rows_rejected) == (201, 20)
    for newline in [text.index("\ntwo, 50"), text.index("\n2,inside", 10_000)]:
        for edge in range(newline - 1, newline + 3):
            spread = {"client": client, "task_bytes": edge, "sql": SQL, "on_error": "continue"}
            assert loadgate.check("feed.csv", **spread) == alone
    loadgate.convert("feed.csv", out="rows.arrow", **spread)
    assert pa.ipc.open_file("rows.arrow").read_all() == pa.table(
        loadgate.scan("feed.csv", sql=SQL, on_error="continue")
    )


def test_a_worker_is_killed_in_the_middle(client, folder, tmp_path):
    class DieOnce(WorkerPlugin):
        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 3 and not os.path.exists(tmp_path / "died"):
                (tmp_path / "died").touch()
                os.kill(os.getpid(), signal.SIGKILL)

    load = {"sql": SQL, "on_error": "continue", "out": "rows.jsonl"}
    alone, rows = loadgate.convert(folder, **load), Path("rows.jsonl").read_bytes()
    os.remove("rows.jsonl")
    client.register_plugin(DieOnce(), name="die")
    assert loadgate.convert(folder, client=client, task_bytes=100_000, **load) == alone
    assert Path("died").exists() and Path("rows.jsonl").read_bytes() == rows
    client.wait_for_workers(2)


def test_a_workers_error_is_raised_as_it_was(client, tmp_path):
    class RemoveTheFile(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            (tmp_path / "feed.csv").unlink(missing_ok=True)

    Path("feed.csv").write_text(feed(10, 10))
    client.register_plugin(RemoveTheFile(), name="remove")
    with pytest.raises(loadgate.NoInputError, match="feed.csv on a worker"):
        loadgate.check("feed.csv", sql=SQL, client=client)


def test_a_slow_task_is_awaited(client, folder):
    """A closed event holds every task past the first timeout of the client's wait."""
    gate = Event("gate", client)
    blockers = [
        client.submit(lambda: Event("gate").wait(), workers=[worker], pure=False) for worker in client.nthreads()
    ]
    opener = threading.Timer(1, gate.set)
    opener.start()
    report = loadgate.check("in/a.csv", sql=SQL, on_error="continue", client=client)
    opener.join()
    assert client.gather(blockers) == [True, True]
    assert report.files[0].errors_seen == 100
