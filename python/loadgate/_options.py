"""Keyword options as the command's arguments, which the library parses as it does for a shell."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias, TypedDict

from ._errors import UsageError

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]
Texts: TypeAlias = str | Iterable[str]


class Options(TypedDict, total=False):
    """What all functions take. Each but `sql` and `options` is the command's option of that name."""

    schema: Paths | None
    """SQL files: a table and, if you have them, a file format, a stage and a COPY."""
    sql: Texts | None
    """The same as text."""
    table: str | None
    dialect: Literal["snowflake", "redshift", "matrixone"] | None
    options: Texts | None
    """Format and copy options as typed in that dialect, as for `--with`."""
    on_error: str | None
    max_error: int | None
    delimiter: str | None
    quote: str | None
    skip_header: int | None
    null: Texts | None
    encoding: str | None
    single_line: bool
    map: Mapping[str, Path] | None
    rejects: Path | None
    report: Path | None
    mask: bool
    fail_fast: bool
    rows: int | None
    threads: int | None
    no_mmap: bool


def arguments(command: str, files: Paths | None, options: Options, **own: object) -> tuple[list[str], list[str]]:
    """The command line, and the SQL that is given as text."""
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}; there are: {', '.join(Options.__annotations__)}")
    given = {**options, **own}
    sql = _texts("sql", given.pop("sql", None))
    given["with"] = given.pop("options", None)
    if any(re.search(r"(?is)\bcreate\s.*\(", path) for path in _texts("schema", given.get("schema"))):
        raise UsageError("schema= takes the path of a file; give the SQL itself as sql=")
    line = [command]
    for name, value in given.items():
        flag = "--" + name.replace("_", "-")
        line += [flag] * value if isinstance(value, bool) else [f"{flag}={text}" for text in _texts(name, value)]
    paths = _texts("files", files)
    if files is not None and not paths:
        raise UsageError("the list of files is empty")
    return [*line, "--", *paths], sql


def _texts(name: str, value: object) -> list[str]:
    match value:
        case None:
            return []
        case str() | int() if isinstance(value, str) or name not in ("files", "schema", "sql"):
            return [str(value)]
        case os.PathLike():
            return [os.fsdecode(value)]
        case Mapping():
            return [f"{prefix}={folder}" for prefix, place in value.items() for folder in _texts(name, place)]
        case Iterable() if not isinstance(value, bytes | bytearray) and not hasattr(value, "read"):
            return [text for item in value for text in _texts(name, item)]
    raise TypeError(f"{name} cannot be of type {type(value).__name__}")
