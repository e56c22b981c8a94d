"""Telling the user's code from pandas' own."""

import functools
import warnings
from pathlib import Path
from types import FrameType, FunctionType, SimpleNamespace
from typing import Any

import pandas as pd
from pandas.util._exceptions import find_stack_level

_FILE_IN_PANDAS = str(Path(pd.__file__).with_name("<headrace>"))


@functools.cache
def _is_internal_module(name: str) -> bool:
    return name.startswith(("pandas.", "headrace.pandas._")) and not name.startswith("pandas.tests.")


def is_internal(frame: FrameType) -> bool:
    return _is_internal_module(str(frame.f_globals.get("__name__")))


def disguise(wrapper: Any, original: Any) -> Any:
    """Gives a wrapper the original's name and signature. pandas blames a warning on the first caller whose file is not
    in its folder, so the wrapper claims to be there."""
    wrapper.__code__ = wrapper.__code__.replace(co_filename=_FILE_IN_PANDAS)
    return functools.update_wrapper(wrapper, original)


def blames_the_user(original: Any) -> Any:
    """For a function of pandas that counts on a fixed number of frames between the user and its warning."""

    def warn(message: str, category: type[Warning], stacklevel: int) -> None:
        warnings.warn(message, category, stacklevel=find_stack_level())

    names = original.__globals__ | {"warnings": SimpleNamespace(warn=disguise(warn, warnings.warn))}
    return FunctionType(original.__code__, names, argdefs=original.__defaults__, closure=original.__closure__)
