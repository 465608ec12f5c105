"""Reasons why there is no verdict. Bad rows are not among them: they are in the report."""


class Error(Exception):
    """loadgate could not run."""


class SqlError(Error, ValueError):
    """The SQL is wrong, or asks for something that loadgate cannot rehearse."""


class UsageError(Error, ValueError):
    """An option's value cannot be used."""


class FileError(Error, OSError):
    """An input could not be read, or an output written."""


class NoInputError(FileError, FileNotFoundError):
    """There is no such file, or none to check."""


class ChangedError(FileError):
    """An input was written to or replaced while it was read."""


class RowsMissingError(Error):
    """Raised by `Report.raise_for_outcome`."""
