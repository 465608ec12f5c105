import gzip
import io
import itertools
import json
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import loadgate
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import s3_server
from relay import relay

TABLE = "CREATE TABLE t (n INT, s TEXT);"
LOAD = {"sql": TABLE, "options": "FIELD_OPTIONALLY_ENCLOSED_BY = '\"'", "on_error": "continue"}
# Several ranges of a download, and several parts of an upload.
BIG = (b'1,"a quoted\nline break, and some more text"\n' * 999 + b"x,bad\n") * 700


class Bucket:
    def __init__(self, endpoint, prefix):
        self.s3, self.prefix, self.url = s3_server.client(endpoint), prefix, f"s3://feeds/{prefix}"

    def put(self, key, body):
        self.s3.put_object(Bucket="feeds", Key=f"{self.prefix}/{key}", Body=body)
        return f"{self.url}/{key}"

    def get(self, key):
        return self.s3.get_object(Bucket="feeds", Key=f"{self.prefix}/{key}")["Body"].read()

    def keys(self):
        listed = self.s3.list_objects_v2(Bucket="feeds", Prefix=f"{self.prefix}/").get("Contents", [])
        return [found["Key"].removeprefix(f"{self.prefix}/") for found in listed]


@pytest.fixture
def connect(monkeypatch):
    def connect(endpoint, user="admin"):
        for name, value in s3_server.environment(endpoint, user).items():
            monkeypatch.setenv(name, value)

    return connect


@pytest.fixture
def bucket(endpoint, connect, tmp_path):
    connect(endpoint)
    return Bucket(endpoint, tmp_path.name)


def names(report, bucket):
    return [file.file.removeprefix(f"{bucket.url}/") for file in report.files]


@pytest.mark.parametrize("name, pack", [("big.csv", bytes), ("big.csv.gz", gzip.compress)])
def test_an_object_gives_the_report_of_the_same_file(bucket, name, pack):
    Path(name).write_bytes(pack(BIG))
    url = bucket.put(name, pack(BIG))
    remote, local = loadgate.check(url, **LOAD), loadgate.check(name, **LOAD)
    assert remote.totals.rows_rejected == 700
    assert json.dumps(remote.to_dict()).replace(url, name) == json.dumps(local.to_dict())
    assert pa.table(remote.rejects).drop_columns("file") == pa.table(local.rejects).drop_columns("file")


def test_a_listing_of_over_a_thousand_keys(bucket):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: bucket.put(f"{n:04}.csv", b"x,a\n1,a\n" if n == 1099 else b"1,a\n"), range(1100)))
    report = loadgate.check(f"{bucket.url}/", **LOAD)
    assert names(report, bucket) == [f"{n:04}.csv" for n in range(1100)]
    assert (report.totals.rows_loaded, report.files[-1].errors_seen) == (1100, 1)


def test_names_prefixes_and_globs(bucket):
    for key in ["a.csv", "a.csv.bak", "day=1/b é+%20#.csv", "empty.csv", "z.txt"]:
        bucket.put(key, b"" if key == "empty.csv" else b"1,a\n")
    bucket.put("day=1/", b"")
    bucket.put("processed/", b"")

    def found(pattern):
        return names(loadgate.check(f"{bucket.url}/{pattern}", **LOAD), bucket)

    assert found("a.csv") == ["a.csv"]
    assert found("a.*") == ["a.csv", "a.csv.bak"]
    assert found("day=1") == found("day=1/")
    with pytest.raises(loadgate.NoInputError):
        found("a.")
    with pytest.raises(loadgate.FileError, match="starts or ends with a slash"):
        loadgate.check(f"s3://feeds//{bucket.prefix}/a.csv", **LOAD)
    assert found("*.csv") == ["a.csv", "empty.csv"]
    assert found("day=1/") == ["day=1/b é+%20#.csv"]
    assert len(found("")) == 5
    with pytest.raises(loadgate.NoInputError, match="no object matches"):
        found("absent.csv")


def test_a_stage_is_read_where_its_url_or_a_map_says(bucket):
    bucket.put("in/a.csv", b"1,a\n")
    bucket.put("in/b.json", b"{}\n")
    copy = "COPY INTO t FROM @s/in/ PATTERN = '.*[.]csv'"
    assert names(loadgate.check(sql=f"{TABLE} CREATE STAGE s URL = '{bucket.url}/'; {copy}"), bucket) == ["in/a.csv"]
    assert loadgate.check(sql=f"{TABLE} {copy}", map={"@s": bucket.url}).totals.rows_loaded == 1


def test_a_manifest_and_json_paths(bucket):
    listed = [{"url": bucket.put("a.json", b'{"k": 1, "v": "a"}')}, {"url": f"{bucket.url}/gone"}]
    paths = bucket.put("paths", b'{"jsonpaths": ["$.k", "$.v"]}')

    def check():
        manifest = bucket.put("manifest", json.dumps({"entries": listed}))
        return loadgate.check(sql=f"{TABLE} COPY t FROM '{manifest}' MANIFEST JSON '{paths}'", dialect="redshift")

    report = check()
    assert (report.totals.rows_loaded, [warning.kind for warning in report.warnings]) == (1, ["files_missing"])
    listed[1]["mandatory"] = True
    assert check().outcome == "failed"


def test_outputs_go_to_the_bucket(bucket, command):
    url = bucket.put("in.csv", BIG)
    loadgate.split(url, good=f"{bucket.url}/good/", bad=f"{bucket.url}/bad.csv.gz", **LOAD)
    assert bucket.get("good/in.csv") == BIG.replace(b"x,bad\n", b"")
    assert gzip.decompress(bucket.get("bad.csv.gz")) == b"x,bad\n" * 700

    outputs = {"rejects": f"{bucket.url}/rejects.jsonl", "report": f"{bucket.url}/report.html"}
    loadgate.convert(url, out=f"{bucket.url}/rows.parquet", **outputs, **LOAD)
    assert pq.read_table(io.BytesIO(bucket.get("rows.parquet"))).num_rows == 699_300
    assert bucket.get("rejects.jsonl").count(b"\n") == 700
    assert b"700 of 700,000 rows" in bucket.get("report.html")
    assert loadgate.check(f"{bucket.url}/rows.parquet", sql=TABLE).totals.rows_loaded == 699_300
    assert list(Path().iterdir()) == []

    assert "is also an input" in command("split", url, "--good", url).stderr


def test_a_second_load_passes_over_the_object(bucket):
    url = bucket.put("a.csv", b"1,a\n")
    assert [loadgate.load(url, **LOAD).files[0].status for _ in range(2)] == ["LOADED", "LOAD_SKIPPED"]


def test_a_script_reads_s3_deletes_nothing_and_writes_only_through_a_map(bucket, command):
    bucket.put("a.csv", b"1,a\n")
    script = f"""{TABLE} CREATE STAGE s URL = '{bucket.url}/'; COPY INTO t FROM @s PURGE = TRUE; REMOVE @s;
        COPY INTO t FROM @s; COPY INTO @s/out FROM t"""
    lines = command("sql", "--json", "--keep-going", "--delete-files", "-c", script).stdout.splitlines()
    purge, remove, copy, unload = map(json.loads, lines[2:])
    assert "deletes nothing in S3" in purge["error"] and "deletes nothing in S3" in remove["error"]
    assert copy["rows"][0][1] == "LOADED"
    assert "--map" in unload["error"] and bucket.keys() == ["a.csv"]

    assert command("sql", "--map", f"@s={bucket.url}", "-c", "COPY INTO @s/out FROM t").returncode == 0
    assert gzip.decompress(bucket.get("out_0_0_0.csv.gz")) == b"1,a\n"


def test_a_denial_names_the_permission(bucket, endpoint, connect):
    url = bucket.put("a.csv", b"1,a\n")
    for user, permission, call in [
        ("lister", "s3:GetObject", lambda: loadgate.check(url, **LOAD)),
        ("lister", "s3:GetObject", lambda: loadgate.check(f"{bucket.url}/", **LOAD)),
        ("reader", "s3:ListBucket", lambda: loadgate.check(f"{bucket.url}/", **LOAD)),
        ("reader", "s3:PutObject", lambda: loadgate.check(url, rejects=f"{bucket.url}/rejects.csv", **LOAD)),
    ]:
        connect(endpoint, user)
        with pytest.raises(loadgate.FileError, match=f"{bucket.url}.*{permission}"):
            call()


def test_no_message_holds_a_secret(bucket, command, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-hunter2")
    for url in [f"{bucket.url}/", "s3://key:a/hunter2@feeds/a.csv"]:
        for result in [command("check", url), command("convert", "-", "--out", url + "x.csv", input="a\n1\n")]:
            assert result.returncode == 2 and "credentials" in result.stderr
            assert "hunter2" not in result.stderr


def test_without_credentials_nothing_is_asked(endpoint, command, monkeypatch):
    requests = []
    with relay(endpoint, on_request=requests.append) as watched:
        monkeypatch.setenv("AWS_ENDPOINT_URL", watched)
        monkeypatch.setenv("AWS_METADATA_ENDPOINT", watched)
        assert "AWS_ACCESS_KEY_ID" in command("check", "s3://feeds/a.csv").stderr
    assert requests == []


def test_dropped_connections_are_resumed(bucket, endpoint, connect):
    url, pieces, drops = bucket.put("big.csv", BIG), itertools.count(), []

    def drop_some(data):
        drops.append(next(pieces) in (0, 40, 150, 300))
        return not drops[-1]

    with relay(endpoint, on_response=drop_some) as flaky:
        connect(flaky)
        totals = loadgate.check(url, **LOAD).totals
    assert (sum(drops), totals.bytes, totals.rows_loaded, totals.rows_rejected) == (4, len(BIG), 699_300, 700)


def test_a_connection_that_stays_down_is_no_verdict(bucket, endpoint, connect, monkeypatch):
    url, pieces = bucket.put("big.csv", BIG), itertools.count()
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    with relay(endpoint, on_response=lambda data: next(pieces) < 200) as dying:
        connect(dying)
        with pytest.raises(loadgate.FileError, match="cannot read"):
            loadgate.check(url, **LOAD)


def test_an_object_that_is_replaced_while_it_is_read(bucket, endpoint, connect):
    url, once = bucket.put("big.csv", BIG), threading.Lock()

    def replace_before_a_later_range(data):
        if b"bytes=16777216-" in data and once.acquire(blocking=False):
            bucket.put("big.csv", BIG.replace(b"x,bad", b"2,bad"))
        return True

    with relay(endpoint, on_request=replace_before_a_later_range) as watched:
        connect(watched)
        with pytest.raises(loadgate.ChangedError, match="big.csv changed while it was read"):
            loadgate.convert(url, out="rows.csv", **LOAD)
    assert list(Path().iterdir()) == []


def test_a_failed_upload_leaves_the_old_object_and_no_parts(bucket, endpoint, connect, monkeypatch):
    Path("big.csv").write_bytes(BIG)
    url = bucket.put("good.csv", b"old")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    with relay(endpoint, on_request=lambda data: b"partNumber=3" not in data) as flaky:
        connect(flaky)
        with pytest.raises(loadgate.FileError, match="cannot write"):
            loadgate.split("big.csv", good=url, **LOAD)
    assert bucket.get("good.csv") == b"old"
    assert bucket.s3.list_multipart_uploads(Bucket="feeds", Prefix=bucket.prefix).get("Uploads", []) == []


def rows_of(url):
    return loadgate.check(url, **LOAD).totals.rows


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_has_its_own_connection(bucket):
    url = bucket.put("a.csv", b"1,a\n")
    still_open = loadgate.scan(url, **LOAD)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(rows_of, [url]).get(60) == pa.table(still_open).num_rows == 1


def test_a_cluster_reads_ranges_of_an_object(bucket):
    from distributed import Client

    url = bucket.put("big.csv", BIG)
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        assert loadgate.check(url, client=client, task_bytes=3_000_000, **LOAD) == loadgate.check(url, **LOAD)
        loadgate.convert(url, out="rows.parquet", client=client, task_bytes=3_000_000, **LOAD)
    assert pq.read_table("rows.parquet") == pa.table(loadgate.scan(url, **LOAD))
