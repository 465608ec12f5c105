"""Rehearse a warehouse bulk load offline: the exact verdict on every row, before the load runs.

    report = loadgate.check("feed.csv", schema="load.sql", on_error="continue")
    report.files[0].errors_seen

`files` are paths, folders, globs or s3:// prefixes. With none, the COPY's own FROM is read. The
keyword options that all functions share are those of `Options`. Bad rows are results; an `Error`
means that there is no verdict.
"""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Literal

from . import _native
from ._errors import ChangedError, Error, FileError, NoInputError, RowsMissingError, SqlError, UsageError
from ._options import Options, Path, Paths, arguments
from ._report import Cause, Example, FileReport, LoadWarning, Output, Reject, Rejects, Report, Totals, report_of

if TYPE_CHECKING:
    from distributed import Client
    from typing_extensions import Unpack

__version__ = _native.VERSION
__all__ = [
    "Cause", "ChangedError", "Error", "Example", "FileError", "FileReport", "LoadWarning", "NoInputError", "Options",
    "Output", "Reject", "Rejects", "Report", "RowsMissingError", "Scan", "SqlError", "Totals", "UsageError",
    "check", "convert", "infer", "load", "scan", "split",
]  # fmt: skip

_TASK_BYTES = 128 << 20


def check(
    files: Paths | None = None,
    *,
    client: Client | None = None,
    task_bytes: int = _TASK_BYTES,
    **options: Unpack[Options],
) -> Report:
    """Says what the warehouse would do with these files, and loads nothing.

    With a Dask `client`, its workers read the files, each task up to `task_bytes` of them.
    """
    return _run(arguments("check", files, options), client, task_bytes)


def split(
    files: Paths | None = None, *, good: Path | None = None, bad: Path | None = None, **options: Unpack[Options]
) -> Report:
    """Writes the good records and the bad ones to two files or folders, byte for byte."""
    return _run(arguments("split", files, options, good=good, bad=bad))


def convert(
    files: Paths | None = None,
    *,
    out: Path,
    format: Literal["parquet", "arrow", "jsonl", "csv"] | None = None,
    error_columns: bool = False,
    client: Client | None = None,
    task_bytes: int = _TASK_BYTES,
    **options: Unpack[Options],
) -> Report:
    """Writes the rows that the warehouse would keep, typed, to one file. `client` is as for `check`."""
    call = arguments("convert", files, options, out=out, format=format, error_columns=error_columns)
    return _run(call, client, task_bytes)


def load(
    files: Paths | None = None,
    *,
    warehouse: Path | None = None,
    force: bool = False,
    retry: int | Literal["last"] | None = None,
    **options: Unpack[Options],
) -> Report:
    """Loads into a table in a local folder, as a recorded job."""
    return _run(arguments("load", files, options, warehouse=warehouse, force=force, retry=retry))


def infer(files: Paths, **options: Unpack[Options]) -> str:
    """A CREATE TABLE and a COPY under which the files load with no value changed.

    `check(files)`, with no SQL, gives the same as `inferred_sql`, with the report on it.
    """
    report = _run(arguments("infer", files, options))
    if report.outcome != "loaded" or report.warnings:
        warnings.warn(f"the inferred SQL does not load the files cleanly:\n{report}", stacklevel=2)
    return report.inferred_sql or ""


def scan(files: Paths | None = None, *, error_columns: bool = False, **options: Unpack[Options]) -> Scan:
    """The rows of `convert` as an Arrow stream: `pyarrow.table(scan(...))`, `polars.DataFrame(scan(...))`."""
    if options.get("report") is not None:
        raise UsageError("scan writes no page; use check or convert for report=")
    return Scan(_native.Scan(*arguments("convert", files, options, error_columns=error_columns)))


class Scan:
    """Typed rows. Each library that takes them reads the files anew.

    If the warehouse would not keep rows that were handed out, the stream ends with an error.
    """

    def __init__(self, native: _native.Scan) -> None:
        self._native = native

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._native.stream()

    @property
    def report(self) -> Report:
        """The verdict, once the rows have been read to their end."""
        run = self._native.finished()
        if run is None:
            raise UsageError("a scan has a report only once its rows have been read to their end")
        return report_of(run)

    def __repr__(self) -> str:
        return "<loadgate.Scan: an Arrow stream>"


def _run(call: tuple[list[str], list[str]], client: Client | None = None, task_bytes: int = _TASK_BYTES) -> Report:
    if client is None:
        return report_of(_native.run(*call, None))
    from ._dask import Cluster

    return report_of(_native.run(*call, Cluster(client, task_bytes)))
