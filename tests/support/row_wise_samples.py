"""Seeded row-wise expressions, nested at random, and a table of awkward values for them."""

import math
import random
import struct

import polars as pl

_SPECIAL = [0.0, -0.0, 0.5, -2.5, 1.0, 1e-310, 1e300, math.inf, -math.inf, math.nan]
_MATHS = "sqrt cbrt exp log log1p sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh abs floor"
_WORDS = ["", "7", "-1.5e3", "Straße", "a merchant with a long name", " tea, 12 ", "2024-02-29"]


def table(seed, rows):
    chance = random.Random(seed)

    def number():
        any_bits = struct.unpack("d", chance.randbytes(8))[0]
        return chance.choice([chance.uniform(-1, 1), chance.gauss(0, 100), chance.choice(_SPECIAL), any_bits])

    def column(make, dtype):
        return pl.Series([make() if chance.random() < 0.95 else None for _ in range(rows)], dtype=dtype)

    return pl.DataFrame(
        {
            **{name: column(number, pl.Float64) for name in ("x", "y")},
            "whole": column(lambda: chance.getrandbits(64) - 2**63 >> chance.randrange(64), pl.Int64),
            "text": column(lambda: "".join(chance.sample(_WORDS, chance.randint(1, 2))), pl.String),
            "time": column(lambda: chance.randrange(-(10**15), 2 * 10**15), pl.Int64).cast(pl.Datetime("us")),
        }
    )


class Maker:
    """Each method makes an expression of its kind, from others that are less deep."""

    def __init__(self, seed, exact=False):
        self._random, self._exact = random.Random(seed), exact

    def _one_of(self, *choices):
        return self._random.choice(choices)

    def number(self, depth):
        if not depth:
            return pl.col(self._one_of("x", "y"))
        a, b, maths = self.number(depth - 1), self.number(depth - 1), self._one_of(*_MATHS.split())
        narrow = a.cast(pl.Float32)
        exact = self._one_of(a + b, a - b, a * b + a, a / b, a // b, a % b, a / 3, a.sqrt(), a.round(2))
        if self._exact:
            return exact
        return self._one_of(
            exact,
            self._one_of(getattr(a, maths)(), a.pow(b), pl.arctan2(a, b)),
            self._one_of(getattr(narrow, maths)(), narrow * narrow + narrow, narrow / 3).cast(pl.Float64),
            self._one_of(a.round_sig_figs(3), pl.max_horizontal(a, b), a.fill_nan(b), a.clip(-1, 1)),
            pl.when(self.test(depth - 1)).then(a).otherwise(b),
            self._one_of(self.whole(depth - 1), self.text(depth - 1)).cast(pl.Float64, strict=False),
        )

    def whole(self, depth):
        if not depth:
            return pl.col("whole")
        a, b, time = self.whole(depth - 1), self.whole(depth - 1), pl.col("time")
        narrow = a.cast(self._one_of(pl.Int8, pl.UInt8, pl.Int16, pl.UInt32), wrap_numerical=True)
        cents = (a % 10**9).cast(pl.Decimal(18, 2))
        return self._one_of(
            self._one_of(a + b, a * b, a // b, a % b, a // 7, a % -3, a ^ b, a.abs()),
            self._one_of(narrow * narrow, narrow - 100, narrow // 3, (cents * cents / 7).round(1)),
            self._one_of(time.dt.year(), time.dt.week(), time.dt.truncate("1mo"), time.dt.offset_by("1y2d")),
            self._one_of(self.number(depth - 1), self.text(depth - 1).str.len_chars(), self.test(depth - 1)),
        ).cast(pl.Int64, strict=False)

    def text(self, depth):
        if not depth:
            return pl.col("text")
        a = self.text(depth - 1)
        return self._one_of(
            self._one_of(a + pl.col("text"), a.str.to_uppercase(), a.str.slice(1, 14), a.str.strip_chars()),
            self._one_of(a.str.replace_all(r"\d+", "#"), a.str.extract(r"(\w+) "), a.str.split(" ").list.last()),
            self._one_of(self.number(depth - 1), self.whole(depth - 1), pl.col("time")).cast(pl.String),
        )

    def test(self, depth):
        number, whole, text = self.number(depth), self.whole(depth), self.text(depth)
        first, second = self._random.sample(
            [number < pl.col("y"), number.is_nan(), whole.is_in([0, -1, 7]), text > "a", text.str.contains("a.*e")], 2
        )
        return self._one_of(first, first & second, first | ~second)


def expressions(seed, count, exact=False):
    """Exact ones call nothing that compilers round differently, so any compiler may fuse them."""
    maker = Maker(seed, exact)
    kinds = [maker.number, maker.number, maker.whole, maker.text, maker.test]
    return [kinds[index % len(kinds)](2).alias(str(index)) for index in range(count)]


def maths():
    """Every function that a tier takes from its compiler's library."""
    pairs = [(pl.col("x").cast(dtype), pl.col("y").cast(dtype)) for dtype in (pl.Float32, pl.Float64)]
    made = [getattr(x, name)() for x, _ in pairs for name in _MATHS.split()]
    made += [each for x, y in pairs for each in (x.pow(y), pl.arctan2(x, y), x.log(10))]
    return [each.alias(str(index)) for index, each in enumerate(made)]


def bits(frame):
    """Floats become their bits. Which NaN an operation gives is left to the hardware, so all count as one."""
    return frame.with_columns(
        pl.selectors.float().cast(pl.Float64).fill_nan(math.nan).reinterpret(dtype=pl.UInt64),
    )
