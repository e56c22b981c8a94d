"""JSON text to and from columns."""

import contextlib
import json
import os
import random
import struct
from datetime import date, datetime, time

import polars as pl
import pytest
from polars import col

import headrace as hr
from headrace.polars import _versions

SEEDS = range(int(os.environ.get("HEADRACE_TEST_SEEDS", "4")))
KEYS = ["a", "b", "é", "a long key with spaces", 'q"\\']
TEXTS = ["", "x", 'say "hi"\\', "tab\t\x01\x7f", "東京😀 and a text of some length", "{[,]}:", "null"]
WHOLE = [0, 1, -1, 127, 128, -129, 255, 256, 2**31, 2**53 + 1, 2**63 - 1, 2**63, -(2**63), 2**64 - 1]
NUMERALS = ["-0", "-0.0", "1.50", "1e2", "2E-3", "1e+15", "-0.5", "255.9", "0.000001", "123456.789"]
PATHS = ["$", "$.a", "$.a.b", "$.é[0]", "$['a long key with spaces'][-1]", '$["b"][1].a', "$[-9]", "$[2]"]


def random_number(rng):
    if _versions.MATCHES_JSON_FLOATS_EXACTLY and rng.random() < 0.3:
        number = struct.unpack("d", rng.randbytes(8))[0]
        return rng.choice([repr(number if abs(number) < 1e300 else 0.1), str(rng.getrandbits(90)), "1e16"])
    return rng.choice([str(rng.choice(WHOLE)), rng.choice(NUMERALS)])


def spelled(rng, text):
    return json.dumps(text, ensure_ascii=rng.random() < 0.5)


def random_json(rng, dtype=None, depth=3):
    """It fits the dtype, if there is one."""
    if rng.random() < 0.1:
        return "null"
    dtype = dtype or rng.choice([pl.Boolean, pl.Float64, pl.String, *[pl.List(pl.Null), pl.Struct({})] * depth])
    space = rng.choice(["", "", " ", "\n\t\r "])
    if isinstance(dtype, pl.List):
        inner = None if dtype.inner == pl.Null else dtype.inner
        return f"[{space}{f'{space},'.join(random_json(rng, inner, depth - 1) for _ in range(rng.randrange(4)))}]"
    if isinstance(dtype, pl.Struct):
        types = dtype.to_schema()
        members = (
            f"{spelled(rng, key)}{space}:{space}{random_json(rng, types.get(key), max(depth - 1, 0))}"
            for key in rng.sample(KEYS, rng.randrange(len(KEYS) + 1))
        )
        return f"{{{f',{space}'.join(members)}{space}}}"
    if dtype == pl.Boolean or rng.random() < 0.1:
        return rng.choice(["true", "false"])
    return spelled(rng, rng.choice(TEXTS)) if dtype == pl.String and rng.random() < 0.7 else random_number(rng)


def random_dtype(rng, depth=3):
    if depth and rng.random() < 0.7:
        fields = {key: random_dtype(rng, depth - 1) for key in rng.sample(KEYS, rng.randint(1, 3))}
        return pl.Struct(fields) if rng.random() < 0.6 else pl.List(random_dtype(rng, depth - 1))
    return rng.choice([pl.Boolean, pl.String, pl.Int8, pl.UInt8, pl.Int32, pl.Int64, pl.UInt64, pl.Float32, pl.Float64])


def damaged(rng, text):
    at = rng.randrange(len(text) + 1)
    return (
        text[:at] + rng.choice(["", "", *'"\\,:{}[]-.e0u \x01', "\\ud83d", "\\udc00"]) + text[at + rng.randrange(2) :]
    )


def texts(*values):
    return pl.LazyFrame({"text": values}, {"text": pl.String})


@pytest.mark.parametrize("seed", SEEDS)
def test_decoding_random_documents(check, seed):
    rng = random.Random(seed)
    for _ in range(6):
        dtype = random_dtype(rng)
        documents = texts(None, *(f" {random_json(rng, dtype)}\n" for _ in range(150)))
        check(documents.select(col("text").str.json_decode(dtype)), exact=True)


@pytest.mark.parametrize("seed", SEEDS)
def test_matching_paths_in_random_documents(check, seed):
    rng = random.Random(seed)
    documents = texts(None, "", *(random_json(rng) for _ in range(600)))
    check(documents.select(col("text").str.json_path_match(path).alias(path) for path in PATHS))


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_documents_give_what_polars_gives(check, seed):
    rng, declined = random.Random(seed), 0
    for _ in range(150):
        dtype = random_dtype(rng, 2)
        document = texts(damaged(rng, random_json(rng, dtype, 2)))
        for expr in (col("text").str.json_path_match("$"), col("text").str.json_decode(dtype)):
            try:
                check(document.select(expr), exact=True)
            except hr.UnsupportedError:
                declined += 1
            except pl.exceptions.ComputeError:
                with pytest.raises(pl.exceptions.ComputeError):
                    document.select(expr).collect()
    assert declined < 40


def test_repeated_keys(check, check_declined):
    many = ",".join(f'"k{i}":{i}' for i in range(50))
    documents = texts('{"a":1,"\\u0061":2}', f'{{"a":1,{many},"a":2}}')
    check(documents.select(col("text").str.json_path_match("$.a")))
    check(documents.select(col("text").str.json_decode(pl.Struct({"a": pl.Int8}))))
    check_declined(documents.head(1).select(col("text").str.json_path_match("$")), "repeated keys")


@pytest.mark.parametrize("depth", [127, 128, 5000])
def test_deep_documents(check, depth):
    check(texts("[" * depth + "]" * depth).select(col("text").str.json_path_match("$[0]")))


@pytest.mark.parametrize("text", ["", "1,2", "1e400", "9" * 45, '"\\ud800"'])
def test_what_parsers_dispute_is_left_to_polars(check_declined, text):
    check_declined(texts(text).select(col("text").str.json_decode(pl.String)), "parsers differ")


@pytest.mark.parametrize(
    ("text", "dtype"),
    [("{", pl.Int8), ('"1"', pl.Int8), ("1", pl.Boolean), ("[]", pl.String), ("{}", pl.List(pl.Int8))],
)
def test_a_value_of_another_kind_is_an_error(engine, text, dtype):
    query = texts(f'{{"a":1,"b":{text}}}').select(
        col("text").str.json_decode(pl.Struct({"a": pl.Int8, "b": dtype})).struct.field("a")
    )
    for each in (engine, "in-memory"):
        with pytest.raises(pl.exceptions.ComputeError, match="deserializing JSON"):
            query.collect(engine=each)


MOMENTS = ['"2024-01-02T03:04:05"', '"1969-12-31 23:59:59.9999999"', '"2024-01-02T03:04:05.25+01:30"']


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (pl.Decimal(10, 2), ["1", "1.005", "1.015", "2.675", '"1.015"', "-3e2"]),
        (pl.Date, ['"2024-02-29"']),
        (pl.Time, ['"03:04:05.5"']),
        (pl.Duration("ms"), ["5", "-2.5"]),
        (pl.Datetime("us"), MOMENTS),
        (pl.Datetime("ms", "Asia/Tokyo"), MOMENTS),
        (pl.List(pl.Enum(["b", "a"])), ['["a","b"]', '"a"']),
        (pl.Categorical, ['"a"', "1"]),
    ],
)
def test_decoding_other_types(check, dtype, values):
    runs = _versions.DECODES_JSON_OFFSETS or dtype != pl.Datetime
    with contextlib.nullcontext() if runs else pytest.raises(hr.UnsupportedError):
        check(texts("null", *values).select(col("text").str.json_decode(dtype)))


def test_encoding(check):
    frame = pl.LazyFrame(
        {
            'na"me\n': [*TEXTS[2:5], None],
            "float": [1e16, float("nan"), -0.0, 1e-7],
            "single": pl.Series([0.1, float("inf"), 1e13, None], dtype=pl.Float32),
            "day": [date(2024, 2, 29), date.min, None, date.max],
            "moment": [datetime(2024, 1, 2), datetime(1969, 1, 2, 3, 4, 5, 6000), datetime.max, None],
            "time": [time(1), time(1, 2, 3, 4), None, time.max],
            "lists": [[[1, None], None, []], [], None, [[2]]],
            "struct": [{"flag": True}, None, {"flag": None}, {"flag": False}],
            "enum": pl.Series(["a", None, "a", "a"], dtype=pl.Enum(["a"])),
            "nothing": [None] * 4,
        }
    ).with_columns(zoned=col("moment").dt.replace_time_zone("UTC").dt.convert_time_zone("America/Lima"))
    check(frame.select(col("struct").struct.json_encode(), all=pl.struct(pl.all()).struct.json_encode()))
