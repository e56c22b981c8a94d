"""Seeded random tables. Floats are small multiples of a quarter, or special, so that sums are exact in any order."""

import datetime as dt
import itertools
import random
from decimal import Decimal

import numpy as np
import polars as pl

HEIGHTS = (0, 1, 2, 31, 33, 200, 200, 1025, 3000, 3000, 12_000)
WORDS = ("", "a", "B", "é", "twelve bytes", "thirteen byte", "a shared prefix of some length ", "東京")
SPECIAL_FLOATS = (float("nan"), float("inf"), float("-inf"), -0.0)
EPOCH = dt.datetime(1970, 1, 1)

# How each dtype makes a value of a whole number, which may be negative.
MAKERS = {
    pl.Boolean(): lambda n: n % 2 == 0,
    pl.Int8(): lambda n: n % 256 - 128,
    pl.Int16(): lambda n: n * 7,
    pl.Int32(): lambda n: n,
    pl.Int64(): lambda n: n,
    pl.UInt8(): lambda n: n % 256,
    pl.UInt16(): lambda n: n % 2**16,
    pl.UInt32(): lambda n: n % 2**32,
    pl.UInt64(): lambda n: n % 2**64,
    pl.Float32(): lambda n: n % 64 / 4,
    pl.Float64(): lambda n: n / 4,
    pl.Decimal(9, 2): lambda n: Decimal(n) / 100,
    pl.Decimal(38, 3): lambda n: Decimal(n * 10**20),
    pl.String(): lambda n: WORDS[n % len(WORDS)] + (str(n) if abs(n) >= len(WORDS) else ""),
    pl.Binary(): lambda n: bytes([n % 256, 0]) * (n % 9),
    pl.Date(): lambda n: EPOCH.date() + dt.timedelta(days=n),
    pl.Datetime("us"): lambda n: EPOCH + dt.timedelta(hours=n),
    pl.Duration("ms"): lambda n: dt.timedelta(seconds=n),
    pl.Time(): lambda n: dt.time(n % 24, n % 60),
    pl.Datetime("ns", "America/New_York"): lambda n: (
        dt.datetime(2021, 11, 7, 6, tzinfo=dt.UTC) + dt.timedelta(minutes=7 * n)
    ),
    pl.Enum(WORDS[::-1]): lambda n: WORDS[n % len(WORDS)],
    pl.Categorical(): lambda n: f"kind {n}",
    pl.List(pl.Int32): lambda n: [n, None, -n, 3][: n % 5],
    pl.Struct({"size": pl.Int8, "word": pl.String}): lambda n: {"size": n % 3 or None, "word": WORDS[n % len(WORDS)]},
}
EXTREME_INTEGERS = {pl.Int32: (-(2**31), 2**31 - 1), pl.Int64: (-(2**63), 2**63 - 1)}


class Tables:
    """`seed` chooses all that a kernel depends on. Another `variant` has other data, and so compiles little."""

    def __init__(self, seed, variant, folder):
        self.random = random.Random(seed)
        self.data = random.Random(f"{seed} {variant}")
        self.folder = folder
        self.names = (f"c{index}" for index in itertools.count())

    def chance(self, share=0.5):
        return self.random.random() < share

    def pick(self, choices):
        return self.random.choice(list(choices))

    def vary(self, *choices):
        return self.data.choice(choices)

    def series(self, dtype, height):
        spread, generator = self.vary(0, 2, 10, 300, 4000), np.random.default_rng(self.data.getrandbits(32))
        numbers, indexes = np.unique(generator.integers(-spread, spread + 1, height), return_inverse=True)
        indexes = self.vary(indexes, indexes, indexes, np.sort(indexes))
        special = SPECIAL_FLOATS if dtype.is_float() else EXTREME_INTEGERS.get(type(dtype), ())
        if special:
            chosen = generator.random(height) < self.vary(0, 0, 0.05)
            indexes[chosen] = len(numbers) + generator.integers(len(special), size=chosen.sum())
        null_share = self.vary(0, 0.1, 0.1, 0.1, 0.9, 1) if self.chance(0.7) else 0
        indexes[generator.random(height) < null_share] = len(numbers) + len(special)
        values = [*map(MAKERS[dtype], numbers.tolist()), *special, None]
        return pl.Series(next(self.names), values, dtype).gather(indexes)

    def table(self, dtypes=()):
        """In memory, in slices of a larger frame; or in files."""
        height = self.vary(*HEIGHTS)
        dtypes = [*dtypes, *(self.pick(MAKERS) for _ in range(self.random.randint(1, 3)))]
        frame = pl.DataFrame([self.series(dtype, height) for dtype in dtypes])
        cut = self.data.randint(0, height)
        parts = self.vary([frame.slice(cut), frame.head(cut)], [frame])
        kind = self.pick(("memory", "parquet") * 3 + ("ipc",))
        if kind == "memory":
            return pl.concat(parts, rechunk=False).lazy()
        stem = next(self.names)
        paths = [self.folder / f"{stem}-{index}.{kind}" for index in range(len(parts))]
        for part, path in zip(parts, paths, strict=True):
            if kind == "ipc":
                part.write_ipc(path)
            else:
                codec, rows = self.vary("snappy", "zstd", "uncompressed"), self.vary(300, 1000, None)
                part.write_parquet(path, compression=codec, row_group_size=rows)
        return pl.scan_ipc(paths) if kind == "ipc" else pl.scan_parquet(paths)
