"""Decides whether an answer is right, without false alarms from float rounding or from rows that tie."""

from dataclasses import dataclass

import polars as pl
import polars.selectors as cs

from ._suite import sort_columns, sort_rows

SPARE_ROWS = 1000  # how far past a query's limit a reference looks for rows that tie
_MOST_ROWS_TO_SORT = 1_000_000
_BUCKETS = 65536


@dataclass(frozen=True)
class Strictness:
    same_schema: bool  # if not, columns are matched by position and decimals are compared as floats
    relative: float
    absolute: float


LIKE_POLARS = Strictness(same_schema=True, relative=1e-9, absolute=1e-9)
SAME_VALUES = Strictness(same_schema=False, relative=1e-9, absolute=1e-9)
# Published answers are rounded to cents, and Polars rounds each product of decimals where SQL does not.
TO_THE_CENT = Strictness(same_schema=False, relative=1e-6, absolute=0.0051)
SQL_DECIMALS = Strictness(same_schema=False, relative=1e-5, absolute=0.0051)


class Reference:
    """The right answer to a query. Rows past `limit` may stand in for rows within it with which they tie."""

    def __init__(self, rows: pl.DataFrame, order: tuple[str, ...] = (), limit: int | None = None) -> None:
        self._order = order
        self._schema = rows.schema
        self._height = rows.height if limit is None else min(rows.height, limit)
        self._digested = limit is None and rows.height > _MOST_ROWS_TO_SORT
        self._rows = _digest(rows) if self._digested else rows

    def difference(self, answer: pl.DataFrame, strictness: Strictness = LIKE_POLARS) -> str | None:
        """Says what is wrong with `answer`, or returns None."""
        if answer.width != len(self._schema) or (strictness.same_schema and answer.schema != self._schema):
            return f"the columns are {dict(answer.schema)}, not {dict(self._schema)}"
        if answer.height != self._height:
            return f"{answer.height} rows, not {self._height}"
        answer = answer.rename(dict(zip(answer.columns, self._schema, strict=True)))
        if not _is_sorted(answer, self._order):
            return f"the rows are not sorted by {', '.join(self._order)}"
        expected = self._rows
        try:
            if self._digested:
                return _compare_unordered(_digest(answer.cast(self._schema)), expected, strictness, "digest row")
            if not strictness.same_schema:
                expected = expected.with_columns(cs.decimal().cast(pl.Float64))
                answer = _cast_like(answer, expected)
        except pl.exceptions.InvalidOperationError as error:
            return f"the values do not fit the expected types: {error}"
        if expected.height > answer.height:
            return _compare_at_limit(answer, expected, self._order, strictness)
        return _compare_unordered(answer, expected, strictness)


def _cast_like(answer: pl.DataFrame, expected: pl.DataFrame) -> pl.DataFrame:
    """Floats are left alone: a cast to an integer would hide their fractions."""
    return answer.cast({name: dtype for name, dtype in expected.schema.items() if not answer[name].dtype.is_float()})


def _is_sorted(rows: pl.DataFrame, order: tuple[str, ...]) -> bool:
    keys = rows.select(sort_columns(order))
    return _collect(sort_rows(keys.lazy(), order)).equals(keys)


def _collect(query: pl.LazyFrame) -> pl.DataFrame:
    return query.collect(engine="streaming")


def _exact_columns(rows: pl.DataFrame) -> list[str]:
    return [name for name, dtype in rows.schema.items() if not dtype.is_float()]


def _compare_in_order(
    answer: pl.DataFrame, expected: pl.DataFrame, strictness: Strictness, noun: str = "row"
) -> str | None:
    for got, want in zip(answer, expected, strict=True):
        same = got.eq_missing(want)
        if want.dtype.is_float():
            close = (got - want).abs() <= strictness.absolute + strictness.relative * want.abs()
            same |= (close & want.is_finite()).fill_null(False)
        if not same.all():
            row = (~same).arg_true()[0]
            return f"{want.name} differs: got the {noun} {answer.row(row)}, expected {expected.row(row)}"
    return None


def _compare_unordered(
    answer: pl.DataFrame, expected: pl.DataFrame, strictness: Strictness, noun: str = "row"
) -> str | None:
    if answer.height != expected.height:
        return f"{answer.height} {noun}s match, not {expected.height}"
    # Floats come last, so that rounding cannot pair a row with the wrong partner.
    keys = sorted(expected.columns, key=lambda name: expected.schema[name].is_float())
    return _compare_in_order(answer.sort(keys), expected.sort(keys), strictness, noun)


def _compare_at_limit(
    answer: pl.DataFrame, candidates: pl.DataFrame, order: tuple[str, ...], strictness: Strictness
) -> str | None:
    """Each row must be one of the candidates, and rank as well as the row that the reference has in its place."""
    identity = _exact_columns(candidates)
    best = candidates.head(answer.height)
    chosen = (
        candidates.join(
            answer.cast({name: best.schema[name] for name in identity}), on=identity, how="semi", nulls_equal=True
        )
        if identity
        else best
    )
    if problem := _compare_unordered(answer, chosen, strictness):
        return problem
    keys = []
    for key in sort_columns(order):
        keys.append(key)
        if not answer[key].sort().equals(chosen[key].sort()):
            break  # rounding may have decided ties on this key, and then later keys had no say
    return _compare_in_order(answer.select(keys), best.select(keys), strictness, "sort key")


def _digest(rows: pl.DataFrame) -> pl.DataFrame:
    """Shrinks a result too large to sort quickly: rows are hashed into buckets, and each bucket is summed."""
    exact = _exact_columns(rows)
    row_hash = pl.struct(exact).hash() if exact else pl.lit(0, dtype=pl.UInt64)
    floats = cs.float()
    return _collect(
        rows.lazy()
        .select(floats, row_hash=row_hash)
        .group_by(bucket=pl.col("row_hash") % _BUCKETS)
        .agg(
            pl.len(),
            pl.col("row_hash").sum(),
            floats.fill_nan(0).sum(),
            floats.is_nan().sum().name.suffix(" NaNs"),
            floats.null_count().name.suffix(" nulls"),
        )
    )
