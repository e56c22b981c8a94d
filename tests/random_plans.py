"""Seeded random queries whose answers are fully determined, so that two engines must agree on them.

Floats are small multiples of a quarter, or special, so sums are exact in any order. A step that depends on row order
first sorts the rows, unless their order is already defined.
"""

import datetime as dt
import itertools
import random
from dataclasses import dataclass, replace
from decimal import Decimal

import polars as pl

c = pl.col
MOST_ROWS = 20_000
HEIGHTS = (0, 1, 2, 31, 33, 200, 200, 1025, 3000)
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
}
EXTREME_INTEGERS = {pl.Int32: (-(2**31), 2**31 - 1), pl.Int64: (-(2**63), 2**63 - 1)}


@dataclass(frozen=True)
class Query:
    frame: pl.LazyFrame
    ordered: bool

    @property
    def schema(self):
        return self.frame.collect_schema()

    @property
    def height(self):
        return self.frame.collect(engine="in-memory").height

    def in_order(self):
        return self.frame if self.ordered else self.frame.sort(pl.all())


class Generator:
    def __init__(self, seed, folder):
        self.random = random.Random(seed)
        self.folder = folder
        self._names = (f"c{index}" for index in itertools.count())

    def query(self):
        query = self.steps(self.source(), self.random.randint(1, 4))
        return self.group_by(query, inexact=True) if self.chance(0.15) else query

    def steps(self, query, count):
        steps = (self.filter, self.add_column, self.project, self.sort, self.slice, self.unique, self.row_index)
        for _ in range(count):
            query = self.pick((*steps, self.concat, self.window, *(self.group_by, self.join) * 3))(query)
        return query

    def chance(self, share=0.5):
        return self.random.random() < share

    def pick(self, choices):
        return self.random.choice(list(choices))

    def some_columns(self, query, most):
        names = query.schema.names()
        return self.random.sample(names, self.random.randint(1, min(most, len(names))))

    def series(self, dtype, height):
        spread, null_share = self.pick((0, 2, 10, 300, 4000)), self.pick((0, 0, 0.1, 0.1, 0.9, 1))
        special = SPECIAL_FLOATS if dtype.is_float() else EXTREME_INTEGERS.get(type(dtype), ())
        special_share = self.pick((0, 0, 0.05)) if special else 0
        numbers = [self.random.randint(-spread, spread) for _ in range(height)]
        numbers = sorted(numbers) if self.chance(0.2) else numbers
        values = (self.pick(special) if self.chance(special_share) else MAKERS[dtype](number) for number in numbers)
        return pl.Series(next(self._names), [None if self.chance(null_share) else value for value in values], dtype)

    def source(self, dtypes=()):
        """In memory, in slices of a larger frame; or in Parquet files."""
        height = self.pick(HEIGHTS)
        dtypes = [*dtypes, *(self.pick(MAKERS) for _ in range(self.random.randint(1, 3)))]
        frame = pl.DataFrame([self.series(dtype, height) for dtype in dtypes])
        cut = self.random.randint(0, height)
        parts = [frame.slice(cut), frame.head(cut)] if self.chance() else [frame]
        if self.chance():
            return Query(pl.concat(parts, rechunk=False).lazy(), True)
        paths = [self.folder / f"{next(self._names)}.parquet" for _ in parts]
        for part, path in zip(parts, paths, strict=True):
            codec, rows = self.pick(("snappy", "zstd", "uncompressed")), self.pick((100, 1000, None))
            part.write_parquet(path, compression=codec, row_group_size=rows)
        return Query(pl.scan_parquet(paths), True)

    def literal(self, dtype):
        if dtype not in MAKERS:
            return pl.lit(None, dtype)
        return pl.lit(MAKERS[dtype](self.pick((-200, -2, 0, 1, 2, 9))), dtype)

    def operands(self, query):
        """A column, and another column or a literal of its dtype."""
        name, dtype = self.pick(query.schema.items())
        others = [c(other) for other, kind in query.schema.items() if kind == dtype and other != name]
        return c(name), self.pick([*others, self.literal(dtype)]), dtype

    def predicate(self, query):
        if self.chance(0.3):
            left, right = self.predicate(query), self.predicate(query)
            return self.pick((left & right, left | right, left & ~right))
        left, right, _ = self.operands(query)
        comparisons = (left < right, left >= right, left == right, left != right, left.ne_missing(right))
        return self.pick((*comparisons, left.is_null(), left.is_not_null(), left < left.max()))

    def value(self, query):
        left, right, dtype = self.operands(query)
        choices = [left.fill_null(right), pl.when(self.predicate(query)).then(left).otherwise(right), left <= right]
        if dtype.is_integer():
            choices += [left + right, left * right, left // right, left % 3, left.cast(pl.String)]
        elif dtype == pl.String:
            choices += [left + right, left.str.slice(1, 14), left.str.len_bytes()]
        return self.pick(choices)

    def aggregate(self, query, inexact=False):
        name, dtype = self.pick(query.schema.items())
        values = c(name).filter(self.predicate(query)) if self.chance(0.2) else c(name)
        choices = [pl.len(), values.count(), values.null_count(), values.n_unique(), values.min(), values.max()]
        if dtype.is_numeric() or dtype == pl.Boolean:
            choices += [values.sum()] * 3
        if query.ordered:
            choices += [values.first(), values.last()]
        if inexact and dtype in (pl.Int8, pl.Int16, pl.UInt8, pl.Float64, pl.Decimal(9, 2)):
            choices += [values.mean(), values.std(), values.var(ddof=0)] * 3
        return self.pick(choices).alias(next(self._names))

    def filter(self, query):
        return replace(query, frame=query.frame.filter(self.predicate(query)))

    def add_column(self, query):
        return replace(query, frame=query.frame.with_columns(self.value(query).alias(next(self._names))))

    def project(self, query):
        return replace(query, frame=query.frame.select(self.some_columns(query, 4)))

    def window(self, query):
        return replace(query, frame=query.frame.with_columns(self.aggregate(query).over(self.some_columns(query, 2))))

    def sort(self, query):
        keys = self.some_columns(query, 3)
        keys += [] if query.ordered else [name for name in query.schema if name not in keys]
        flags = {flag: [self.chance() for _ in keys] for flag in ("descending", "nulls_last")}
        ordered = Query(query.frame.sort(keys, maintain_order=True, **flags), True)
        return self.slice(ordered) if self.chance() else ordered

    def slice(self, query):
        offset, length = self.pick((0, 0, 0, 1, 40, 1024, -1, -50, -5000)), self.pick((0, 1, 7, 100, 100, 2000, None))
        return Query(query.in_order().slice(offset, length), True)

    def row_index(self, query):
        return Query(query.in_order().with_row_index(next(self._names), self.pick((0, 7))), True)

    def unique(self, query):
        ordered = self.chance()
        if self.chance(0.3):
            return Query(query.frame.unique(), False)
        subset, keep = self.some_columns(query, 2), self.pick(("first", "last", "none"))
        return Query(query.in_order().unique(subset, keep=keep, maintain_order=ordered), ordered)

    def concat(self, query):
        schema, other = query.schema, self.filter(query).frame
        if all(dtype in MAKERS for dtype in schema.dtypes()) and self.chance():
            fresh = self.source(schema.dtypes()).frame
            other = fresh.select(pl.nth(index).alias(name) for index, name in enumerate(schema))
        return replace(query, frame=pl.concat([query.frame, other]))

    def group_by(self, query, inexact=False):
        aggregates = [self.aggregate(query, inexact) for _ in range(self.random.randint(1, 4))]
        if self.chance(0.2):
            return Query(query.frame.select(aggregates), True)
        ordered = query.ordered and self.chance()
        groups = query.frame.group_by(self.some_columns(query, 3), maintain_order=ordered)
        return Query(groups.agg(aggregates), ordered)

    def join(self, left):
        keys = [name for name in self.some_columns(left, 2) if left.schema[name] in MAKERS]
        if keys and self.chance(0.8):
            right = self.source([left.schema[name] for name in keys])
            right_keys = right.schema.names()[: len(keys)]
            right = self.pick((self.filter, self.add_column, self.unique, self.sort, lambda same: same))(right)
        else:
            keys = right_keys = self.some_columns(left, 2)
            right = self.filter(left)
        how = self.pick(("inner", "inner", "inner", "left", "right", "full", "semi", "anti", "cross", "unequal"))
        ordered = left.ordered and right.ordered and how != "unequal" and self.chance(0.3)
        order = self.pick(("left_right",) if how in ("semi", "anti") else ("left_right", "right_left"))
        options = {"suffix": f"_{next(self._names)}", "maintain_order": order if ordered else None}
        if left.height * right.height > MOST_ROWS:
            right = self._with_few_matches(right, right_keys, how, max(1, MOST_ROWS // left.height))
        if how == "unequal":
            right_key = right_keys[0] + (options["suffix"] if right_keys[0] in left.schema else "")
            crossed = left.frame.join(right.frame, how="cross", **options)
            return Query(crossed.filter(self.pick((pl.Expr.lt, pl.Expr.ge))(c(keys[0]), c(right_key))), False)
        if how != "cross":
            options |= {"left_on": keys, "right_on": right_keys, "nulls_equal": self.chance(0.3)}
            options["coalesce"] = self.pick((None, True, False))
        return Query(left.frame.join(right.frame, how=how, **options), ordered)

    def _with_few_matches(self, right, keys, how, most):
        if how in ("cross", "unequal"):
            return Query(right.in_order().head(most), True)
        commonest = right.frame.group_by(keys).len().select(c("len").max()).collect(engine="in-memory").item()
        if how in ("semi", "anti") or commonest <= most:
            return right
        return Query(right.in_order().filter(pl.int_range(pl.len()).over(keys) < most), True)
