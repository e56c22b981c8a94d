"""Telling the user's code from pandas' own."""

import functools
import inspect
import warnings
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FrameType, FunctionType, SimpleNamespace
from typing import Any, TypeVar

import pandas as pd
from pandas.util._exceptions import find_stack_level

Function = TypeVar("Function", bound=Callable[..., Any])

_FILE_IN_PANDAS = str(Path(pd.__file__).with_name("<headrace>"))

_COMPOSING = {"pandas.core.reshape.pivot", "pandas.core.methods.describe", "pandas.core.col"}
_COMPOSING |= {"NDFrame.sample", "Apply._apply_str"}
_COMPOSED = "headrace.pandas._methods.composed"


@functools.cache
def _is_internal_module(name: str) -> bool:
    return name.startswith(("pandas.", "headrace.pandas._")) and not name.startswith("pandas.tests.")


def is_internal(frame: FrameType) -> bool:
    return _is_internal_module(str(frame.f_globals.get("__name__")))


def is_on_host(caller: FrameType) -> bool:
    """Whether a call is part of one that pandas is already running. A few of its parts only string public calls
    together, as a user would, so those calls can run on the device."""
    name = str(caller.f_globals.get("__name__"))
    if name == _COMPOSED or not _is_internal_module(name):
        return False
    return (name not in _COMPOSING and caller.f_code.co_qualname not in _COMPOSING) or _is_for_a_handler(caller)


def _is_for_a_handler(frame: FrameType | None) -> bool:
    """Handlers call pandas on samples."""
    while frame and str(frame.f_globals.get("__name__")).startswith(("pandas.", "headrace.pandas._dispatch")):
        frame = frame.f_back
    name = str(frame and frame.f_globals.get("__name__"))
    return name.startswith("headrace.pandas._methods.") and name != _COMPOSED


def _inside_pandas(code: CodeType) -> CodeType:
    constants = tuple(_inside_pandas(each) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_filename=_FILE_IN_PANDAS, co_consts=constants)


def passing_blame(function: Function) -> Function:
    """pandas blames a warning on the first caller outside its folder, so the function claims to be inside."""
    function.__code__ = _inside_pandas(function.__code__)
    return function


def disguise(wrapper: Any, original: Any) -> Any:
    """Gives a wrapper the original's name and signature, and passes the blame."""
    wrapper.__code__ = wrapper.__code__.replace(co_qualname=original.__qualname__)
    if isinstance(original, FunctionType) and "axis" in original.__code__.co_varnames:
        wrapper.__signature__ = inspect.signature(original)  # `apply("sum", axis=1)` does not look behind a wrapper
    return functools.update_wrapper(passing_blame(wrapper), original)


def is_disguised(frame: FrameType) -> bool:
    return frame.f_code.co_filename == _FILE_IN_PANDAS


def blames_the_user(original: Any) -> Any:
    """For a function of pandas that counts on a fixed number of frames between the user and its warning."""

    def warn(message: str, category: type[Warning], stacklevel: int) -> None:
        warnings.warn(message, category, stacklevel=find_stack_level())

    names = original.__globals__ | {"warnings": SimpleNamespace(warn=disguise(warn, warnings.warn))}
    return FunctionType(original.__code__, names, argdefs=original.__defaults__, closure=original.__closure__)
