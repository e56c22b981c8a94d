"""Wraps pandas' methods, and chooses for each call between the device and pandas.

A handler takes the method's arguments, under pandas' names, and either gives pandas' result or raises. It changes
nothing before it is sure. Arguments that it does not list leave the call to pandas.
"""

import functools
import inspect
import sys
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

import pandas as pd
from pandas import errors
from pandas.core.generic import NDFrame

from headrace._errors import DeviceError, OutOfMemoryError, UnsupportedError
from headrace.pandas import _mirrors, _profile
from headrace.pandas._callers import blames_the_user, disguise, is_internal
from headrace.pandas._patches import wrap
from headrace.pandas._session import decline, session

Handler = TypeVar("Handler", bound=Callable[..., Any])

BOTH = (pd.DataFrame, pd.Series)

_METHOD_REFERENCES = 2  # to a temporary object: from the arguments of its method, and of getrefcount

_wrappings: list[tuple[Any, str, Callable[[Any], Any]]] = []
_signature = functools.cache(inspect.signature)


def rows_of(obj: Any) -> int:
    withheld = obj._headrace
    return len((obj._mgr if withheld is None else withheld.manager).axes[-1])


def require_accepts(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
    try:
        _signature(function).bind(*args, **kwargs)
    except TypeError as error:
        decline(f"the device's form {error}")


def _attempt(handler: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, str]:
    """The result, or the reason why there is none."""
    try:
        require_accepts(handler, *args, **kwargs)
        return handler(*args, **kwargs), ""
    except UnsupportedError as error:
        return None, str(error)
    except OutOfMemoryError:
        _mirrors.drop_all()
        return None, "the device's memory is full"
    except DeviceError as error:
        session.give_up(f"met a failure of the device: {error}")
        return None, "the device failed"
    except Exception as error:  # most are pandas' own, from a sample, and pandas will raise them again
        return None, f"{type(error).__name__}: {error}"


def _recorded_call(
    call: _profile.Call, original: Any, handler: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    with _profile.record(call):
        result, call.reason = _attempt(handler, args, kwargs) if handler else (None, "the data is small")
        if not call.reason:
            session.totals.device_calls += 1
            return result
        call.where = "pandas"
        session.totals.host_calls += 1
        return original(*args, **kwargs)


disguise(_recorded_call, _recorded_call)


def route(
    name: str, caller: FrameType, original: Any, handler: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Runs a call of the user's. `handler` is None if the data is too small for the device."""
    call = _profile.Call(_profile.line_of(caller) if _profile.profiles else "", name)
    return _recorded_call(call, original, handler, args, kwargs)


disguise(route, route)


def _wrapper(original: Any, name: str, handler: Any, size: Callable[[Any], int]) -> Any:
    totals, profiles, caller_of = session.totals, _profile.profiles, sys._getframe
    warns_of_chains = "ChainedAssignmentError" in inspect.unwrap(original).__code__.co_names

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        # pandas' own calls are part of a call that is already running on the host.
        if not args or is_internal(caller_of(1)):
            return original(*args, **kwargs)
        # pandas tells a chained assignment by counting references, and would count this function's.
        if (
            warns_of_chains
            and kwargs.get("inplace") is True
            and sys.getrefcount(args[0]) <= _METHOD_REFERENCES
            and not pd.core.common.is_local_in_caller_frame(args[0])
        ):
            warnings.warn(errors.cow._chained_assignment_method_msg, errors.ChainedAssignmentError, stacklevel=2)
        is_large = size(args[0]) >= session.min_rows
        if is_large or profiles:
            return route(name, caller_of(1), original, handler if is_large else None, args, kwargs)
        totals.host_calls += 1
        return original(*args, **kwargs)

    return disguise(wrapper, original)


def accelerates(owners: Any, *names: str, size: Callable[[Any], int] = rows_of) -> Callable[[Handler], Handler]:
    """Registers a handler for methods or properties of some classes. Given several names, it gets the name first."""

    def register(handler: Handler) -> Handler:
        for owner in owners if isinstance(owners, tuple) else (owners,):
            for name in names:
                bound = functools.partial(handler, name) if len(names) > 1 else handler
                label = f"{owner.__name__}.{name}"
                rewrites(owner, name)(functools.partial(_wrapper, name=label, handler=bound, size=size))
        return handler

    return register


def rewrites(owners: Any, *names: str) -> Callable[[Handler], Handler]:
    """Registers a function that makes a wrapper of its own from the original."""

    def register(make: Handler) -> Handler:
        for owner in owners if isinstance(owners, tuple) else (owners,):
            _wrappings.extend((owner, name, make) for name in names)
        return make

    return register


def install() -> None:
    for owner, name, make in _wrappings:
        wrap(owner, name, make)
    if hasattr(NDFrame, "_check_inplace_deprecation"):  # from pandas 3.1
        wrap(NDFrame, "_check_inplace_deprecation", blames_the_user)
