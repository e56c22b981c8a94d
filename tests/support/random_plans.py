"""Seeded random queries whose answers are fully determined, so that two engines must agree on them.

A step that depends on row order first sorts the rows, unless their order is already defined.
"""

from dataclasses import dataclass, replace

import polars as pl

from random_expressions import Expressions, is_ordered
from random_tables import MAKERS

c = pl.col
MOST_ROWS = 20_000
TIMES = [dtype for dtype in MAKERS if dtype in (pl.Date, pl.Datetime)]
KEYS = [dtype for dtype in MAKERS if not dtype.is_nested()]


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


class Generator(Expressions):
    def query(self):
        query = self.source()
        simple = (self.filter, self.add_column, self.project, self.sort, self.slice, self.unique, self.row_index)
        others = (self.concat, self.window, self.explode, self.group_by_time, self.join_asof)
        for _ in range(self.random.randint(1, 4)):
            query = self.pick((*simple, *others, *(self.group_by, self.join, self.along_rows) * 3))(query)
        return self.group_by(query, inexact=True) if self.chance(0.15) else query

    def source(self, dtypes=()):
        return Query(self.table(dtypes), True)

    def filter(self, query):
        return replace(query, frame=query.frame.filter(self.predicate(query)))

    def add_column(self, query):
        return replace(query, frame=query.frame.with_columns(self.value(query).alias(next(self.names))))

    def project(self, query):
        return replace(query, frame=query.frame.select(self.some_columns(query, 4)))

    def window(self, query):
        return replace(query, frame=query.frame.with_columns(self.aggregate(query).over(self.some_columns(query, 2))))

    def along_rows(self, query):
        expr = self.sequence(query)
        expr = expr.over(self.some_columns(query, 2)) if self.chance(0.6) else expr
        return Query(query.in_order().with_columns(expr.alias(next(self.names))), True)

    def explode(self, query):
        lists = [name for name, dtype in query.schema.items() if dtype == pl.List]
        if not lists:
            return self.add_column(query)
        return replace(
            query, frame=query.frame.explode(lists[0], empty_as_null=self.chance(), keep_nulls=self.chance())
        )

    def sort(self, query):
        keys = self.some_columns(query, 3)
        keys += [] if query.ordered else [name for name in query.schema if name not in keys]
        flags = {flag: [self.chance() for _ in keys] for flag in ("descending", "nulls_last")}
        ordered = Query(query.frame.sort(keys, maintain_order=True, **flags), True)
        return self.slice(ordered) if self.chance() else ordered

    def slice(self, query):
        offset, length = self.pick((0, 0, 0, 1, 40, 1024, -1, -50, -5000)), self.vary(0, 1, 7, 100, 2000, 9000, None)
        return Query(query.in_order().slice(offset, length), True)

    def row_index(self, query):
        return Query(query.in_order().with_row_index(next(self.names), self.pick((0, 7))), True)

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

    def _by_time(self, query):
        """The query sorted by a column of times, which is added if need be; and the name of that column."""
        names = [name for name, dtype in query.schema.items() if dtype in TIMES]
        if not names:
            frames = [query.in_order(), self.table([self.pick(TIMES)])]
            return self._by_time(Query(pl.concat(frames, how="diagonal"), True))
        return Query(query.in_order().drop_nulls(names[0]).sort(names[0], maintain_order=True), True), names[0]

    def group_by_time(self, query):
        query, time = self._by_time(query)
        keys = [name for name in self.some_columns(query, 1) if name != time and self.chance()]
        options = {"group_by": keys or None, "closed": self.pick(("left", "right", "both", "none"))}
        if self.chance():
            # Some aggregates read every row of every window, and a window here may be most of the table.
            groups = query.frame.head(600).rolling(time, period=self.vary("1d", "3d"), **options)
        else:
            groups = query.frame.group_by_dynamic(time, every=self.vary("1d", "2d", "1mo"), **options)
        return Query(groups.agg(self.aggregate(query) for _ in range(2)), not keys)

    def join_asof(self, left):
        left, time = self._by_time(left)
        keys = [name for name in self.some_columns(left, 1) if name != time and left.schema[name] in KEYS]
        right, right_time = self._by_time(self.source([left.schema[name] for name in (time, *keys)]))
        options = {"strategy": self.pick(("backward", "forward", "nearest")), "allow_exact_matches": self.chance(0.7)}
        options |= {"tolerance": self.pick((None, "2d")), "check_sortedness": not keys}
        if keys and self.chance(0.7):
            options |= {"by_left": keys, "by_right": right.schema.names()[1:2]}
        return Query(left.frame.join_asof(right.frame, left_on=time, right_on=right_time, **options), True)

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
        options = {"suffix": f"_{next(self.names)}", "maintain_order": order if ordered else None}
        if left.height * right.height > MOST_ROWS:
            right = self._with_few_matches(right, right_keys, how, max(1, MOST_ROWS // left.height))
        if how == "unequal" and is_ordered(left.schema[keys[0]]):
            right_key = right_keys[0] + (options["suffix"] if right_keys[0] in left.schema else "")
            crossed = left.frame.join(right.frame, how="cross", **options)
            return Query(crossed.filter(self.pick((pl.Expr.lt, pl.Expr.ge))(c(keys[0]), c(right_key))), False)
        how = "cross" if how == "unequal" else how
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
