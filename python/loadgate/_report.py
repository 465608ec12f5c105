"""What a run gives. The fields are those of the command's `--json`."""

import html
import json
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

from . import _native
from ._errors import RowsMissingError

T = TypeVar("T")


@dataclass(frozen=True)
class Totals:
    """Counts over all files."""

    files: int
    files_failed: int
    bytes: int
    rows: int
    rows_loaded: int
    rows_rejected: int


@dataclass(frozen=True)
class FileReport:
    """One row of the warehouse's result grid."""

    file: str
    status: Literal["LOADED", "PARTIALLY_LOADED", "LOAD_FAILED", "LOAD_SKIPPED"]
    rows_parsed: int
    rows_loaded: int
    error_limit: int | None
    errors_seen: int
    first_error: str | None
    first_error_line: int | None
    first_error_character: int | None
    first_error_column_name: str | None


@dataclass(frozen=True)
class Reject:
    """A rejected row, in the dialect's wording and numbering."""

    error: str
    file: str
    line: int | None
    character: int | None
    byte_offset: int | None
    category: str | None
    code: int | None
    sql_state: str | None
    column_name: str | None
    row_number: int | None
    row_start_line: int | None
    rejected_record: str | None
    column_type: str | None
    value: str | None
    record_line: int | None
    record_offset: int | None
    rejected_record_base64: str | None


@dataclass(frozen=True)
class Example:
    """A reject in brief, with the text around its fault."""

    error: str
    file: str
    line: int | None
    value: str | None
    excerpt: str


@dataclass(frozen=True)
class Cause:
    """The rejects that have one kind of fault in one column."""

    code: int | None
    column_name: str | None
    count: int
    examples: list[Example]
    summary: str
    advice: str | None


@dataclass(frozen=True)
class LoadWarning:
    """Something that loads, or is passed over, and probably should not."""

    kind: str
    column_name: str | None
    count: int
    first_line: int | None
    text: str


@dataclass(frozen=True)
class Output:
    """A file, folder or table for rows. `rows` is None if it was left as it was."""

    kind: Literal["good", "bad", "rows", "table"]
    path: str
    rows: int | None


class Rejects:
    """Every rejected row in file order, as an Arrow stream: `pyarrow.table(report.rejects)`.

    If there are 4,000 or more, the files are read again for them, and must still be as they were.
    """

    def __init__(self, run: _native.Finished) -> None:
        self._run = run

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._run.rejects()

    def __len__(self) -> int:
        return self._run.reject_count()

    def __repr__(self) -> str:
        return f"<loadgate.Rejects: an Arrow stream of {len(self):,} rows>"


@dataclass(frozen=True, repr=False)
class Report:
    """What the warehouse would do with the statement. Printed, it is the command's report."""

    outcome: Literal["loaded", "partial", "failed"]
    dialect: str
    table: str
    format: str
    format_inferred: bool
    message: str | None
    abort: Reject | None
    complete: bool
    totals: Totals
    files: list[FileReport]
    diagnosis: str | None
    causes: list[Cause]
    warnings: list[LoadWarning]
    inferred_sql: str | None
    outputs: list[Output]
    job: int | None
    _run: _native.Finished = field(compare=False)

    @property
    def rejects(self) -> Rejects:
        return Rejects(self._run)

    def raise_for_outcome(self) -> "Report":
        """Raises `RowsMissingError`, with the report as its message, unless every row loads."""
        if self.outcome != "loaded":
            raise RowsMissingError(str(self))
        return self

    def to_dict(self) -> dict[str, Any]:
        """As the command's `--json`. Unlike the report, it can be pickled."""
        report: dict[str, Any] = json.loads(self._run.json())
        return report

    def __bool__(self) -> bool:
        # As an object it would be true, and `if check(...)` would pass every file.
        return self.outcome == "loaded"

    def __repr__(self) -> str:
        return self._run.text().rstrip()

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        style = "width:100%;height:32em;border:1px solid #8884;resize:vertical"
        return f'<iframe sandbox title="Load check" style="{style}" srcdoc="{html.escape(self._run.html())}"></iframe>'


def report_of(run: _native.Finished) -> Report:
    found = json.loads(run.json())
    return _build(
        Report,
        found,
        abort=found["abort"] and _build(Reject, found["abort"]),
        totals=_build(Totals, found["totals"]),
        files=[FileReport(**file) for file in found["files"]],
        causes=[
            _build(Cause, cause, examples=[_build(Example, example) for example in cause["examples"]])
            for cause in found["causes"]
        ],
        warnings=[_build(LoadWarning, warning) for warning in found["warnings"]],
        outputs=[_build(Output, output) for output in found.get("outputs", [])],
        _run=run,
    )


def _build(kind: type[T], found: dict[str, Any], **parts: object) -> T:
    names: list[str] = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: parts.get(name, found.get(name)) for name in names})
