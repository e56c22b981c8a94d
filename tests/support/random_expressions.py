"""Seeded random expressions over a query's columns. Only those called inexact may differ in their last bits."""

import polars as pl

from random_tables import MAKERS, Tables

c = pl.col
SMALL_NUMBERS = (pl.Int8, pl.Int16, pl.UInt8)
ROUNDING = ("lower", "higher", "nearest")


def is_ordered(dtype):
    return not dtype.is_nested()


def is_plain_number(dtype):
    return dtype.is_integer() or dtype.is_float()


class Expressions(Tables):
    def some_columns(self, query, most):
        names = query.schema.names()
        return self.random.sample(names, self.random.randint(1, min(most, len(names))))

    def literal(self, dtype):
        if dtype not in MAKERS:
            return pl.lit(None, dtype)
        return pl.lit(pl.Series([MAKERS[dtype](self.vary(-200, -2, 0, 1, 2, 9))], dtype=dtype).item(), dtype)

    def operands(self, query):
        """A column, and another column or a literal of its dtype."""
        name, dtype = self.pick(query.schema.items())
        others = [c(other) for other, kind in query.schema.items() if kind == dtype and other != name]
        return c(name), self.pick([*others, c(name) if dtype.is_nested() else self.literal(dtype)]), dtype

    def predicate(self, query):
        if self.chance(0.3):
            left, right = self.predicate(query), self.predicate(query)
            return self.pick((left & right, left | right, left & ~right))
        left, right, dtype = self.operands(query)
        is_duplicated = left.is_duplicated().cast(pl.Int8) == 1  # Polars gives it the dtype Null in empty groups
        choices = [left.is_null(), left.is_not_null(), is_duplicated]
        if is_ordered(dtype):
            choices += [left < right, left >= right, left == right, left != right, left.ne_missing(right)] * 2
            choices += [left < left.max()]
        if dtype in MAKERS and (dtype.is_integer() or dtype in (pl.String, pl.Date)):
            members = pl.Series([MAKERS[dtype](number) for number in range(-1, self.pick((2, 30)))], dtype=dtype)
            choices += [left.is_in(members.implode())] * 2
        if dtype == pl.String:
            choices += [left.str.contains("e.*1"), left.str.starts_with("t"), left.str.ends_with(right)]
        return self.pick(choices)

    def value(self, query):
        left, right, dtype = self.operands(query)
        choices = [left.fill_null(right), pl.when(self.predicate(query)).then(left).otherwise(right)]
        if is_ordered(dtype):
            choices += [left <= right]
        if dtype.is_integer():
            choices += [left + right, left * right, left // right, left % 3, left.cast(pl.String), left ^ right]
        if is_plain_number(dtype):
            narrowed = left.cast(self.pick((pl.Int8, pl.UInt16, pl.Int64)), strict=False)
            choices += [left - right, pl.max_horizontal(left, right), narrowed]
        elif dtype == pl.String:
            choices += [left + right, left.str.slice(1, 14), left.str.len_bytes(), left.str.to_uppercase()]
            choices += [left.str.replace_all("[ae]", "<$0>"), left.str.extract(r"(\d+)"), left.str.split(" ")]
        elif dtype.is_decimal():
            choices += [left + right, left * 3, left.round(1), left.cast(pl.String)]
        elif dtype in (pl.Date, pl.Datetime):
            choices += [left - right, left.dt.weekday(), left.dt.truncate("1w"), left.dt.to_string("%d %b")]
        elif dtype == pl.List:
            choices += [left.list.len(), left.list.first(), left.list.tail(2)]
        elif dtype == pl.Struct:
            choices += [left.struct.field("word")]
        return self.pick(choices)

    def aggregate(self, query, inexact=False):
        name, dtype = self.pick(query.schema.items())
        values = c(name).filter(self.predicate(query)) if self.chance(0.2) else c(name)
        choices = [pl.len(), values.count(), values.null_count(), values.n_unique()]
        if is_ordered(dtype):
            choices += [values.min(), values.max()]
        if dtype.is_numeric() or dtype == pl.Boolean:
            choices += [values.sum()] * 3
        if dtype in SMALL_NUMBERS:
            choices += [values.median(), values.quantile(0.3, self.pick(ROUNDING))]
        if query.ordered:
            choices += [values.first(), values.last(), values.drop_nulls().first(), values.tail(3).null_count()]
        if inexact and dtype in (*SMALL_NUMBERS, pl.Float64, pl.Decimal(9, 2)):
            choices += [values.mean(), values.std(), values.var(ddof=0)] * 3
        return self.pick(choices).alias(next(self.names))

    def sequence(self, query):
        """Depends on the order of the rows."""
        name, dtype = self.pick(query.schema.items())
        values, reverse = c(name), self.chance(0.3)
        choices = [values.shift(self.vary(1, 2, 700) * self.pick((1, -1))), values.cum_count(reverse=reverse)]
        choices += [values.forward_fill(), values.backward_fill(limit=2), values.is_first_distinct(), values.rle_id()]
        if is_ordered(dtype):
            choices += [values.rank(self.pick(("min", "max", "dense", "ordinal")), descending=reverse)] * 2
        if is_plain_number(dtype):
            size = self.vary(1, 3, 40, 600)
            window = {"window_size": size, "min_samples": self.vary(1, size), "center": self.chance(0.3)}
            choices += [values.cum_sum(reverse=reverse), values.cum_max(reverse=reverse), values.diff()]
            choices += [values.rolling_sum(**window), values.rolling_min(**window)]
        return self.pick(choices)
