"""Headrace runs Polars queries on NVIDIA GPUs: `lf.collect(engine=headrace.Engine())`."""

from headrace._errors import (
    CorruptFileError,
    DeviceError,
    Error,
    FileError,
    OptionError,
    OutOfMemoryError,
    UnsupportedError,
)
from headrace._install import install
from headrace.engine import Engine

__all__ = [
    "CorruptFileError",
    "DeviceError",
    "Engine",
    "Error",
    "FileError",
    "OptionError",
    "OutOfMemoryError",
    "UnsupportedError",
    "install",
]
