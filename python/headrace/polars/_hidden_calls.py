"""Recognises, in a serialised expression, the calls that Polars does not show to engines."""

import dis
import functools
import operator
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import decline
from headrace.polars._scopes import SO_FAR, Span
from headrace.polars._serialised import Tree
from headrace.polars._trees import as_tree, part, variant

_FAMILIES = ("Business", "BinaryExpr", "Categorical", "MapExpr")
_FOLDS = ("FoldHorizontal", "ReduceHorizontal", "CumFoldHorizontal", "CumReduceHorizontal")
_OPERATORS = (operator.add, operator.sub, operator.mul, operator.truediv, operator.and_, operator.or_, operator.xor)

# These do the same for a Series and for an expression.
_CHAINED = {"abs", "diff", "cum_sum", "cum_max", "cum_min", "drop_nulls", "rank", "reverse", "sort", "unique"}
_REDUCING = {"sum", "min", "max", "mean", "median", "std", "var", "first", "last", "n_unique", "arg_min", "arg_max"}
_OF_CHAINS = ("RESUME", "LOAD_FAST", "LOAD_ATTR", "LOAD_METHOD", "PRECALL", "CALL", "RETURN_VALUE")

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


def _as_reduction(function: object) -> pl.Expr | None:
    """Of pl.element(), if the function only calls a chain of those methods, with no arguments."""
    code = function.__code__ if isinstance(function, types.FunctionType) else None
    steps = list(dis.get_instructions(code)) if code and code.co_argcount == 1 else []
    if not (steps and all(step.opname.startswith(_OF_CHAINS) for step in steps)):
        return None
    names = [step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")]
    calls = [step.arg for step in steps if step.opname == "CALL"]
    if not (names and calls == [0] * len(names) and names[-1] in _REDUCING and set(names[:-1]) <= _CHAINED):
        return None
    return functools.reduce(lambda values, name: getattr(values, name)(), names, pl.element())


class FrameCall(NamedTuple):
    """An expression of pl.element() for each frame of rows of its input."""

    name: str
    evaluation: Tree
    span: Span
    min_count: int
    input: Tree


def frame_call(tree: Tree, unpickle: Unpickler) -> FrameCall | None:
    """None too for those that only Polars can compute."""
    if node := part(tree, "Eval"):
        min_count = (part(node["variant"], "Cumulative") or {}).get("min_samples")
        return FrameCall("cumulative_eval", node["evaluation"], SO_FAR, min_count, node["expr"]) if min_count else None
    node = part(tree, "Function")
    rolling = node and part(node["function"], "RollingExpr")
    callback = rolling and part(rolling["function"], "Map")
    reduction = _as_reduction(_enclosed(unpickle(bytes(callback)))) if callback else None
    if reduction is None:
        return None
    options = rolling["options"]
    size, min_count = options["window_size"], options[_versions.ROLLING_MIN_SAMPLES]
    # Polars narrows a centred window to the length of a short column, which moves it.
    if options["weights"] or options["center"] or not 0 < min_count <= size:
        return None
    return FrameCall("rolling_map", as_tree(reduction), Span(1 - size, 0), min_count, node["input"][0])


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
