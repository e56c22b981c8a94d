"""Recognises, in a serialised expression, the row-wise calls that Polars does not show to engines."""

import operator
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from headrace.polars._functions import decline
from headrace.polars._serialised import Tree
from headrace.polars._trees import part, variant

_FAMILIES = ("Business", "BinaryExpr", "Categorical", "MapExpr")
_FOLDS = ("FoldHorizontal", "ReduceHorizontal", "CumFoldHorizontal", "CumReduceHorizontal")
_OPERATORS = (operator.add, operator.sub, operator.mul, operator.truediv, operator.and_, operator.or_, operator.xor)

Unpickler = Callable[[bytes], object]


class HiddenCall(NamedTuple):
    name: str
    options: tuple[Any, ...]
    identity: object  # equal for calls that do the same, and fit for MessagePack
    inputs: list[Tree]


def _enclosed(wrapper: object) -> object:
    """The user's function, from one of the closures that Polars puts around it."""
    if not (isinstance(wrapper, types.FunctionType) and wrapper.__module__.startswith("polars.")):
        return None
    names, cells = wrapper.__code__.co_freevars, wrapper.__closure__ or ()
    return cells[0].cell_contents if names == ("function",) else None


def _identity_if_pure(function: object) -> object:
    """Code that names nothing but its two arguments can only apply operators to them."""
    if any(function is known for known in _OPERATORS):
        return repr(function)
    code = function.__code__ if isinstance(function, types.FunctionType) else None
    if not code or code.co_names or code.co_freevars or code.co_argcount != 2 or code.co_kwonlyargcount:
        return None
    is_plain = all(isinstance(constant, int | float | str | None) for constant in code.co_consts)
    return [code.co_code, repr(code.co_consts)] if is_plain else None


def _fold(name: str, fields: Tree, inputs: list[Tree], unpickle: Unpickler) -> HiddenCall:
    function = _enclosed(unpickle(bytes(fields["callback"])))
    identity = _identity_if_pure(function)
    if not identity or fields["returns_scalar"]:
        decline("a fold whose function does more than apply operators to its arguments")
    has_dtype = fields["return_dtype"] is not None
    keeps_first = fields.get("include_init", True)
    if fields.get("include_init") and not part(inputs[0], "Column"):  # Polars would not spread a scalar there
        decline("a fold whose function starts from something other than a column, and includes that")
    return HiddenCall(name, (function, has_dtype, keeps_first), [identity, has_dtype, keeps_first], inputs)


def _ufunc(node: Tree, unpickle: Unpickler) -> HiddenCall:
    wrapper, numpy = unpickle(node["function"]), sys.modules.get("numpy")
    function: Any = _enclosed(getattr(wrapper, "function", None))
    is_numpys = numpy and isinstance(function, numpy.ufunc) and getattr(numpy, function.__name__, None) is function
    if not is_numpys or getattr(wrapper, "returns_scalar", True):
        decline("a Python function")
    return HiddenCall(f"numpy.{function.__name__}", (), None, node["input"])


def hidden_call(tree: Tree, unpickle: Unpickler) -> HiddenCall | None:
    """Declines a Python function that the core cannot stand in for."""
    if node := part(tree, "AnonymousFunction"):
        return _ufunc(node, unpickle)
    if not (node := part(tree, "Function")):
        return None
    family, fields = variant(node["function"])
    if family in _FOLDS:
        return _fold(family, fields, node["input"], unpickle)
    if family not in _FAMILIES and (family, fields) != ("ListExpr", "ToMap"):
        return None
    name, options = variant(fields)
    return HiddenCall(f"{family}.{name}", (options,), options, node["input"])
