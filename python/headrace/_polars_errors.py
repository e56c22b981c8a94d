"""The exceptions that need Polars, which headrace.pandas must be able to do without."""

from polars.exceptions import ComputeError, InvalidOperationError

from headrace._errors import Error

__all__ = ["ComputeError", "CorruptFileError", "InvalidOperationError"]


class CorruptFileError(Error, ComputeError):
    """A file is truncated or malformed."""
