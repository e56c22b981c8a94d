"""The exceptions that Headrace raises. Errors in the data raise Polars' own classes instead."""


class Error(Exception):
    """The base of every Headrace error."""


class UnsupportedError(Error):
    """Headrace cannot run the query exactly as Polars would. The message names the operation."""

    is_final = False  # rows were given out, or taken from a source that may not give them again, so nothing can rerun
    function = ""  # the name in the plan of the one that was declined, if it was one


class SlowerError(UnsupportedError):
    """Polars is estimated to be quicker. Only `device="auto"` asks, and it never reaches the user."""

    device_seconds: float | None = None  # the estimate, if only opening the device was in the way


class OptionError(Error, ValueError, TypeError):
    """An option's name or value is not valid."""


class DeviceError(Error):
    """The driver, a compiler or a kernel failed, or is missing."""


class DeviceLostError(DeviceError, UnsupportedError):
    """After a fatal error a process cannot use its GPU again, so queries are declined, and Polars runs them."""


class OutOfMemoryError(Error, MemoryError):
    """The query does not fit the memory that it may use."""


class FileError(Error, OSError):
    """A file could not be read or written."""
