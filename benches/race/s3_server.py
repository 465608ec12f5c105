"""SeaweedFS as an S3 server on loopback, for tests and benchmarks. `weed` must be on the PATH."""

import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

BUCKET = "feeds"
# Each user's access key is its name.
USERS = {"admin": ["Admin", "Read", "Write", "List"], "reader": ["Read"], "lister": ["List"]}
PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


def environment(endpoint: str, user: str = "admin") -> dict[str, str]:
    """With these, a client contacts that endpoint and nothing else."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": user,
        "AWS_SECRET_ACCESS_KEY": f"{user}-hunter2",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
    }


def client(endpoint: str) -> Any:
    config = Config(signature_version="s3v4", proxies={}, retries={"total_max_attempts": 5}, max_pool_connections=16)
    keys = {"aws_access_key_id": "admin", "aws_secret_access_key": "admin-hunter2"}
    return boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", config=config, **keys)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def serve() -> Iterator[str]:
    """Gives the endpoint of a server that has one empty bucket."""
    with tempfile.TemporaryDirectory() as folder:
        identities = [
            {"name": user, "credentials": [{"accessKey": user, "secretKey": f"{user}-hunter2"}], "actions": actions}
            for user, actions in USERS.items()
        ]
        config, log = Path(folder, "s3.json"), Path(folder, "log")
        config.write_text(json.dumps({"identities": identities}))
        ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
        command = ["weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-s3", f"-s3.config={config}"]
        command += ["-master.telemetry=false", "-s3.port.iceberg=0", "-master.raftHashicorp", "-volume.max=32"]
        command += [f"-{name}={port}" for name, port in ports.items()]
        with log.open("w") as out:
            server = subprocess.Popen(command, cwd=folder, stdout=out, stderr=out)
        try:
            endpoint = f"http://127.0.0.1:{ports['s3.port']}"
            wait_until_writable(client(endpoint), server, log)
            yield endpoint
        finally:
            server.kill()
            server.wait()


def wait_until_writable(s3: Any, server: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        try:
            if not s3.list_buckets()["Buckets"]:
                s3.create_bucket(Bucket=BUCKET)
            s3.put_object(Bucket=BUCKET, Key="ready", Body=b"1" * 4096)
            s3.delete_object(Bucket=BUCKET, Key="ready")
            return
        except (BotoCoreError, ClientError):
            time.sleep(0.3)
    raise RuntimeError(f"the S3 server did not start:\n{log.read_text()[-3000:]}")
