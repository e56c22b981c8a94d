"""Changes to pandas' classes and modules, which can be undone."""

import inspect
from collections.abc import Callable
from typing import Any

_ABSENT = object()
_undo: list[tuple[Any, str, object]] = []


def put(owner: Any, name: str, value: object) -> None:
    _undo.append((owner, name, vars(owner).get(name, _ABSENT)))
    setattr(owner, name, value)


def wrap(owner: Any, name: str, make: Callable[[Any], Any]) -> None:
    """Replaces a function, or a property's getter, with `make(original)`."""
    original = inspect.getattr_static(owner, name)
    if isinstance(original, property):
        put(owner, name, property(make(original.fget), original.fset, original.fdel, original.__doc__))
    elif isinstance(original, classmethod):
        put(owner, name, classmethod(make(original.__func__)))
    else:
        put(owner, name, make(original))


def undo_all() -> None:
    while _undo:
        owner, name, original = _undo.pop()
        if original is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, original)
