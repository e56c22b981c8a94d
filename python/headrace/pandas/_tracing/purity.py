"""Copies of a user's function that can reach nothing but constants and pure functions."""

import builtins
import contextlib
import datetime as dt
import dis
import functools
import itertools
import math
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from headrace.pandas._session import decline, require

Names = Mapping[tuple[str, str], Any]  # what stands for a module's member; None for the member itself

_WRITING = {"STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR", "IMPORT_NAME", "LOAD_BUILD_CLASS"}
_BLIND_TO_STAND_INS = {"IS_OP", "PUSH_EXC_INFO", "MATCH_CLASS", "MATCH_SEQUENCE", "MATCH_MAPPING"}
_CLOCKS = {"now", "today", "utcnow"}
_WAYS_OUT = {"tofile", "dump", "to_series", "to_frame", "gi_frame", "tb_frame", *_CLOCKS}
_CONSTANTS = {type(None), bool, int, float, str, bytes, range, re.Pattern, re.RegexFlag, type(pd.NaT)}
_CONSTANTS |= {dt.date, dt.datetime, dt.timedelta, pd.Timestamp, pd.Timedelta}
_MOST_ITEMS = 100_000

JOIN = "builtins", "str.join"


def own(module: str, members: str) -> dict[tuple[str, str], Any]:
    return {(module, member): None for member in members.split()}


# These only use their arguments' operators, or are given no stand-in.
FOR_ANY_VALUE = own("builtins", "abs all any bool dict enumerate list max min pow range round sorted sum tuple zip")
FOR_ANY_VALUE |= own("builtins", "ValueError TypeError KeyError") | own("datetime", "date datetime timedelta")
FOR_ANY_VALUE |= own("pandas", "Timestamp Timedelta")
FOR_ANY_VALUE |= own("numpy", " ".join(name for name, each in vars(np).items() if type(each) is np.ufunc))

FOR_REAL_VALUES = FOR_ANY_VALUE | own("builtins", "chr divmod filter float format int isinstance len map ord reversed")
FOR_REAL_VALUES |= own("builtins", "set str type Exception IndexError AttributeError ZeroDivisionError")
FOR_REAL_VALUES |= own("math", " ".join(name for name in vars(math) if not name.startswith("_")))
FOR_REAL_VALUES |= own("re", "compile escape findall fullmatch match search split sub")
FOR_REAL_VALUES |= own("pandas", "isna isnull notna notnull to_datetime") | own("numpy", "clip round")


def _instructions(code: CodeType) -> Iterator[tuple[CodeType, dis.Instruction]]:
    yield from ((code, each) for each in dis.get_instructions(code))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _with_join(code: CodeType, join: Callable[[str, Any], Any]) -> CodeType:
    """A literal's own `join` would iterate over a stand-in, so that literal gets another."""

    class Separator(str):
        __slots__ = ()

        def join(self, items: Any) -> Any:
            return join(str(self), items)

    pairs = itertools.pairwise(dis.get_instructions(code))
    joining = {load.arg for load, use in pairs if load.opname == "LOAD_CONST" and use.argval == "join"}
    constants = [_with_join(each, join) if isinstance(each, CodeType) else each for each in code.co_consts]
    constants = [Separator(each) if at in joining and type(each) is str else each for at, each in enumerate(constants)]
    return code.replace(co_consts=tuple(constants))


class _Module:
    def __init__(self, module: ModuleType, copier: "_Copier") -> None:
        self._module, self._copier = module, copier

    def __getattr__(self, name: str) -> Any:
        return self._copier.member(self._module, name)


class _Copier:
    def __init__(self, names: Names, *, for_stand_ins: bool) -> None:
        self._names, self._forbidden = names, _WRITING | (_BLIND_TO_STAND_INS if for_stand_ins else set())
        self._is_for_stand_ins = for_stand_ins
        self._copies: dict[int, Any] = {}
        self._contents: list[tuple[Any, list[int]]] = []
        self._unknown: str | None = None

    def member(self, module: ModuleType, name: str) -> Any:
        """The function may catch what this raises, so it is noted too."""
        found = getattr(module, name)
        if (key := (module.__name__, name)) in self._names:
            return self._names[key] or found
        if type(found) not in _CONSTANTS:
            self._unknown = f"{module.__name__}.{name}"
            decline(f"the function uses {self._unknown}")
        return found

    def copy(self, thing: Any) -> Any:
        kind = type(thing)
        if kind in _CONSTANTS or isinstance(thing, np.number | np.bool_ | np.datetime64):
            require(kind is not str or thing not in _CLOCKS, "the function may read the clock")
            return thing
        if id(thing) not in self._copies:
            self._copies[id(thing)] = self._function(thing) if kind is FunctionType else self._other(thing)
        return self._copies[id(thing)]

    def _other(self, thing: Any) -> Any:
        kind = type(thing)
        if kind is ModuleType:
            require(any(module == thing.__name__ for module, _ in self._names), f"the function uses {thing.__name__}")
            return _Module(thing, self)
        if kind is MethodDescriptorType and thing.__objclass__ is str:
            return thing
        if kind is BuiltinMethodType and type(thing.__self__) is str and thing.__name__ == "join":
            return functools.partial(self._names.get(JOIN, str.join), thing.__self__)
        if kind is np.ndarray and thing.ndim == 1 and thing.dtype.kind in "if" and self._is_for_stand_ins:
            require(len(thing) <= _MOST_ITEMS, "the function uses a large collection")
            return np.frombuffer(thing.tobytes(), thing.dtype)  # which nothing can write to
        if kind not in (tuple, frozenset, list, set, dict):
            return self._known(thing) or decline(f"the function uses {getattr(thing, '__name__', kind.__name__)}")
        require(len(thing) <= _MOST_ITEMS, "the function uses a large collection")
        pairs = (tuple(map(self.copy, pair)) for pair in thing.items()) if kind is dict else None
        made = kind(pairs or map(self.copy, thing))
        if kind in (set, frozenset) and list(made) != list(thing):  # its own copy has the same slots, so the same order
            made = thing.copy()
            require(list(made) == list(thing) and all(type(each) in _CONSTANTS for each in made), "a set has an order")
        self._contents.append((made, _identities(made)))
        return made

    def _known(self, thing: Any) -> Any:
        for (module, name), stand_in in self._names.items():
            if vars(sys.modules[module]).get(name) is thing:
                return stand_in or thing
        return None

    def _function(self, function: FunctionType) -> Any:
        if known := self._known(function):
            return known
        code, used = function.__code__, set()
        for owner, each in _instructions(code):
            is_shared = each.opname in ("STORE_DEREF", "DELETE_DEREF") and each.argval in owner.co_freevars
            require(each.opname not in self._forbidden and not is_shared, "the function may not be pure")
            if each.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                require(each.argval not in _WAYS_OUT and each.argval[0] != "_", f"the function uses {each.argval}")
            is_text = each.opcode in dis.hasconst and type(each.argval) is str
            require(not is_text or each.argval not in _CLOCKS, "the function may read the clock")
            used |= {each.argval} if each.opname == "LOAD_GLOBAL" else set()
        scope = {"__name__": function.__module__ or "<string>", "__builtins__": builtins}  # None silences warnings
        cells = tuple(CellType() for _ in code.co_freevars)
        code = _with_join(code, self._names[JOIN]) if JOIN in self._names else code
        made = self._copies[id(function)] = FunctionType(code, scope, function.__name__, None, cells)
        for name in used:
            scope[name] = self.copy((function.__globals__ if name in function.__globals__ else vars(builtins))[name])
        for cell, given in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self.copy(given.cell_contents)
        made.__defaults__, made.__kwdefaults__ = self.copy(function.__defaults__), self.copy(function.__kwdefaults__)
        return made

    def require_no_effect(self) -> None:
        require(self._unknown is None, f"the function uses {self._unknown}")
        require(all(_identities(each) == before for each, before in self._contents), "the function keeps a state")


def _identities(collection: Any) -> list[int]:
    return list(map(id, (*collection, *collection.values()) if type(collection) is dict else collection))


@contextlib.contextmanager
def private_copy(function: Any, names: Names = FOR_REAL_VALUES) -> Iterator[Any]:
    """Its collections are copies too, so a write to one shows afterwards, and has done no harm."""
    copier = _Copier(names, for_stand_ins=names is not FOR_REAL_VALUES)
    require(callable(function), "the function is not callable")
    yield copier.copy(function)
    copier.require_no_effect()
