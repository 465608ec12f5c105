"""A Dask client as the cluster that the library spreads its tasks over."""

from __future__ import annotations

import asyncio
from typing import Any

from distributed import Client, Future, wait

from . import _native


def loadgate_task(task: bytes) -> bytes:
    """Its name is what the dashboard shows."""
    return _native.run_task(task)


class Cluster:
    def __init__(self, client: Client, task_bytes: int) -> None:
        self.client = client
        self.task_bytes = task_bytes
        # An adaptive cluster may have no worker until it has tasks.
        self.slots = max(sum(self.client.nthreads().values()), 2)

    def start(self, task: bytes) -> Any:
        return self.client.submit(loadgate_task, task, pure=False)

    def poll(self, future: Future[bytes], seconds: float) -> bytes | None:
        # Only the wait has a limit: fetching a large result may take longer.
        try:
            if not future.done():
                wait(future, timeout=seconds)
        except asyncio.TimeoutError:  # Before Python 3.11, this is not the built-in TimeoutError.
            return None
        return future.result()
