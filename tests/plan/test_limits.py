"""What users bring runs, and what is past a stated limit goes to Polars. Files are in test_parquet_damage.py."""

import ctypes
import functools

import polars as pl
import pytest

import headrace as hr
from headrace._builder import Builder
from headrace._native import Type, TypeId, array

c = pl.col
ROWS = pl.LazyFrame({"x": [1, 2, 299], "text": ["a", "w17x", None]})


def nested(depth):
    value = functools.reduce(lambda inner, _: {"a": inner}, range(depth), 1)
    return pl.LazyFrame({"value": [value, None], "x": [1, 0]}).filter(c.x > 0)


def search(pattern):
    return ROWS.select(c.text.str.contains(pattern))


def test_within_the_limits(check):
    check(ROWS.select(functools.reduce(lambda rest, n: pl.when(c.x == n).then(-n).otherwise(rest), range(300), c.x)))
    check(nested(32))
    check(search("|".join(f"w{n}x" for n in range(300))))


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        (nested(65), "nested more than 64 deep"),
        (search("(a|b)*a(a|b){20}"), "too many states"),
        (search("(" * 200 + "a" + ")" * 200), "too much nesting"),
    ],
)
def test_past_the_limits(make_engine, query, reason):
    engine = make_engine(raise_on_fail=False)
    assert query.collect(engine=engine).equals(query.collect())
    assert reason in engine.last_run.fallback_reason


def test_an_expression_too_deep_for_the_stack():
    """Through the C interface, since Polars itself takes minutes to plan one."""
    builder = Builder()

    def negated(expr, _):
        return builder.make("hr_expr_call", b"not", array(ctypes.c_void_p, [expr]), 1)

    deep = functools.reduce(negated, range(3990), builder.make("hr_expr_literal", Type(TypeId.BOOLEAN), b"\1", 1))
    with pytest.raises(hr.UnsupportedError, match="more than 4000 deep"):
        functools.reduce(negated, range(20), deep)
