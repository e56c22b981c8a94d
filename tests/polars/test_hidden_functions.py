"""The functions that are read from the serialised query, since Polars does not show them to engines."""

import operator

import numpy as np
import polars as pl
import pytest
from polars import col as c

LEVEL = pl.Enum(["low", "médium", ""])
DATA = pl.LazyFrame(
    {
        "small": pl.Series([100, -7, None, 0], dtype=pl.Int8),
        "whole": [5, None, -3, 2**40],
        "real": [0.5, 2.25, None, 0.75],
        "flag": [True, False, None, True],
        "word": ["añb", "", None, "low"],
        "level": pl.Series(["médium", None, "", "low"], dtype=LEVEL),
    }
).with_columns(kind=c("word").cast(pl.Categorical), raw=c("word").cast(pl.Binary), narrow=c("real").cast(pl.Float32))
calls = []


@pytest.mark.parametrize("name", ["kind", "level"])
def test_categories_as_text(check, name):
    cat = c(name).cat
    exprs = cat.len_bytes(), cat.len_chars(), cat.starts_with("l"), cat.ends_with("m"), cat.slice(1), cat.slice(-2, 1)
    check(DATA.select(expr.alias(str(at)) for at, expr in enumerate(exprs)))


def test_the_codes_of_an_enum(check, check_declined):
    codes = c("level").cat.physical()
    check(DATA.select(codes, same=codes.cat.to(LEVEL), later=(codes + 1).cat.to(LEVEL, strict=False)))
    check_declined(DATA.select((codes + 1).cat.to(LEVEL)), "no category")


def test_bytes(check):
    raw = c("raw").bin
    exprs = raw.size(), raw.size("kb"), raw.contains(b"\xc3"), raw.starts_with(c("raw").reverse()), raw.ends_with(b"w")
    check(DATA.select(expr.alias(str(at)) for at, expr in enumerate(exprs)))


@pytest.mark.parametrize("ufunc", [np.sqrt, np.exp, np.log1p, np.arcsin, np.tanh, np.floor, np.rint, np.abs])
def test_numpys_functions(check, ufunc):
    check(DATA.select(ufunc(c("real")), ufunc(c("narrow"))))


def test_numpy_widens_integers(check, check_declined):
    check(DATA.select(np.sqrt(c("whole").abs())))
    check_declined(DATA.select(np.abs(c("small"))), "numpy.absolute")


@pytest.mark.parametrize(
    "expr",
    [
        pl.fold(0, operator.add, ["small", "small", c("small") * 2]),
        pl.fold(pl.lit(1.0), lambda total, value: total * 0.5 + value / 3, c("whole", "real")),
        pl.fold(pl.lit(0, pl.Int8), operator.add, ["small", "small"]),
        pl.fold(0, operator.add, ["whole", "real"]),
        pl.cum_fold(1, operator.mul, ["small", "whole"]),
        pl.cum_fold(c("small"), lambda total, value: total + value / 2, ["whole", "real"], include_init=True),
        pl.cum_reduce(operator.sub, ["small", "real", c("real").alias("again")]),
        pl.cum_reduce(operator.add, ["small"]),
        pl.reduce(lambda left, right: 1 - left * right, ["small", "narrow", "whole"]),
        pl.reduce(operator.or_, ["flag", c("real") > 1]),
        pl.reduce(lambda left, right: left + "-" + right, ["word", "word"]),
        pl.reduce(operator.sub, [c("real"), c("real").mean()]).over("flag"),
    ],
)
def test_folds_of_operators(check, expr):
    check(DATA.select(expr))


def test_functions_are_told_apart_in_plans_of_files(check, tmp_path):
    DATA.select("whole", "real").sink_parquet(tmp_path / "numbers.parquet")
    numbers = pl.scan_parquet(tmp_path / "numbers.parquet")
    for function in (operator.add, operator.mul, lambda a, b: a + 2 * b, lambda a, b: a + 3 * b):
        check(numbers.select(pl.reduce(function, ["whole", "real"])))
    for ufunc in (np.sin, np.cos):
        check(numbers.select(ufunc(c("real"))))


def test_a_function_that_may_have_effects_is_called_only_by_polars(make_engine, check_declined):
    def noting(total, value):
        calls.append(len(value))
        return total + value

    query = DATA.select(pl.reduce(noting, ["whole", "real"]))
    calls.clear()
    check_declined(query, "more than apply operators")
    assert not calls
    assert query.collect(engine=make_engine(raise_on_fail=False)).equals(query.collect())
    assert calls == [4, 4]


@pytest.mark.parametrize("function", [lambda a, b: a, lambda a, b: a == b, lambda a, b: a or b, lambda a, b: a[0] + b])
def test_other_folds_are_declined(check_declined, function):
    check_declined(DATA.select(pl.reduce(function, ["whole", "real"])), "a fold whose function")


def test_polars_skips_no_file_by_a_stand_in(make_engine, tmp_path):
    pl.DataFrame({"part": ["a", "b"], "value": [1, 2]}).write_parquet(tmp_path, partition_by="part")
    query = pl.scan_parquet(tmp_path).filter(pl.reduce(operator.add, ["part", "part"]) == "bb")
    assert query.collect(engine=make_engine(raise_on_fail=False)).rows() == [("b", 2)]


def test_large_frames_are_not_serialised_unless_polars_may_not_run(check, make_engine):
    query = pl.LazyFrame({"x": np.arange(600_000.0)}).select(np.sqrt(c("x")).sum())
    query.collect(engine=(lenient := make_engine(raise_on_fail=False)))
    assert lenient.last_run.fallback_reason
    check(query)
