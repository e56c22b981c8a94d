"""Headrace runs Polars queries on NVIDIA GPUs: `lf.collect(engine=headrace.Engine())`."""

import importlib
from typing import TYPE_CHECKING

from headrace._errors import DeviceError, Error, FileError, OptionError, OutOfMemoryError, UnsupportedError

if TYPE_CHECKING:
    from headrace._arrays import Array
    from headrace._install import install
    from headrace._polars_errors import CorruptFileError
    from headrace._result import Result
    from headrace.engine import Engine

__all__ = [
    "Array",
    "CorruptFileError",
    "DeviceError",
    "Engine",
    "Error",
    "FileError",
    "OptionError",
    "OutOfMemoryError",
    "Result",
    "UnsupportedError",
    "install",
]

# Most of these import Polars, which headrace.pandas does not need, so they are loaded on first use.
_MODULES = {
    "Array": "_arrays",
    "Result": "_result",
    "CorruptFileError": "_polars_errors",
    "Engine": "engine",
    "install": "_install",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
