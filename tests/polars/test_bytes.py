"""The bin namespace, encodings, and searches for many words."""

import base64
import random

import polars as pl
import pytest
from polars import col

BYTES = pl.LazyFrame({"bytes": [None, *(random.Random(size).randbytes(size) for size in [*range(10), 40, 41, 42])]})


@pytest.mark.parametrize("code", ["hex", "base64"])
def test_encoding_and_decoding(check, engine, code):
    check(BYTES.select(col("bytes").bin.encode(code), again=col("bytes").bin.encode(code).str.decode(code)))
    rng = random.Random(1)
    texts = ["".join(rng.choices("aAQg6F+/==-é", k=rng.choice([0, 1, 2, 3, 4, 4, 4, 8]))) for _ in range(2000)]
    frame = pl.LazyFrame({"text": [None, base64.b64encode(b"long enough to lie apart").decode(), *texts]})
    lenient = col("text").str.decode(code, strict=False), col("text").cast(pl.Binary).bin.decode(code, strict=False)
    check(frame.select(col("text").str.encode(code), a=lenient[0], b=lenient[1]))
    with pytest.raises(pl.exceptions.ComputeError, match=f"invalid `{code}` encoding"):
        frame.select(col("text").str.decode(code)).collect(engine=engine)


def test_parts(check, engine):
    frame = BYTES.join(pl.LazyFrame({"n": [None, -50, -3, -1, 0, 1, 3, 50]}), how="cross", maintain_order="left")
    of, n = col("bytes").bin, col("n")
    check(frame.select(of.slice(n), a=of.slice(-4, n.abs()), b=of.head(n), c=of.tail(n), d=of.get(n, null_on_oob=True)))
    check(BYTES.tail(3).select(of.get(-40)))
    with pytest.raises(pl.exceptions.ComputeError, match="out of bounds"):
        BYTES.select(of.get(1)).collect(engine=engine)


@pytest.mark.parametrize("order", ["little", "big"])
def test_reinterpreting(check, order):
    dtypes = [pl.Int8, pl.Int16, pl.UInt16, pl.Int32, pl.Int64, pl.UInt64, pl.Float32, pl.Float64]
    numbers = (col("bytes").bin.reinterpret(dtype=dtype, endianness=order).alias(str(dtype)) for dtype in dtypes)
    check(BYTES.select(numbers).select(pl.all(), pl.all().lt(0).name.suffix(" < 0")), exact=True)


@pytest.mark.skipif(not hasattr(col("").str, "from_code_point"), reason="this Polars lacks it")
def test_code_points(check, engine):
    check(pl.LazyFrame({"code": [0, 65, 233, 0x20AC, 0x10FFFF, None]}).select(col("code").str.from_code_point()))
    for code in (-1, 0xD800, 0x110000, 2**32 + 65):
        with pytest.raises(pl.exceptions.ComputeError, match="code point"):
            pl.LazyFrame({"code": [code]}).select(col("code").str.from_code_point()).collect(engine=engine)


@pytest.mark.parametrize("seed", range(12))
def test_many_words(check, seed):
    rng = random.Random(seed)

    def made_up(most, least=1):
        return "".join(rng.choices("aabAé", k=rng.randint(least, most)))

    frame, text = pl.LazyFrame({"text": [None, *(made_up(20, 0) for _ in range(200))]}), col("text").str
    words = [made_up(4) for _ in range(6)]
    flags = {"ascii_case_insensitive": seed % 2 == 1, "leftmost": seed % 3 == 1}
    replaced = text.replace_many(words, [made_up(15, 0) for _ in words], **flags)
    check(frame.select(replaced, same=text.replace_many(words, ["-"], **flags)))
    if seed % 3 == 2:
        words, flags["overlapping"] = list({word.lower(): word for word in words}.values()), True
    check(frame.select(text.extract_many(words, **flags), found=text.find_many(words, **flags)))
    if hasattr(col("").bin, "find_many"):
        check(frame.select(col("text").cast(pl.Binary).bin.find_many([word.encode() for word in words], **flags)))
