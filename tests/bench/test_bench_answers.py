"""The benchmarks' answer checker must catch wrong answers, and raise no false alarm."""

from decimal import Decimal

import polars as pl
import pytest
from polars import col

from headrace.bench import _answers
from headrace.bench._answers import SAME_VALUES, TO_THE_CENT, Reference

NAN, INF = float("nan"), float("inf")


def frame(*rows):
    return pl.DataFrame(rows, schema={"name": pl.String, "score": pl.Float64}, orient="row")


RANKING = frame(("a", 9.0), ("b", 5.0), ("c", 5.0), ("d", 5.0), ("e", 1.0))


@pytest.mark.parametrize(
    "answer",
    [
        frame(("a", 9.0), ("b", 5.0), ("c", 5.0)),
        frame(("a", 9.0), ("c", 5.0), ("b", 5.0)),
        frame(("a", 9.0), ("d", 5.0), ("b", 5.0)),
        frame(("a", 9.0), ("d", 5.0 + 1e-12), ("c", 5.0 - 1e-12)),
    ],
)
def test_any_of_the_rows_that_tie_at_a_limit_will_do(answer):
    assert Reference(RANKING, ("-score",), limit=3).difference(answer) is None


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (frame(("a", 9.0), ("b", 5.0)), "2 rows, not 3"),
        (frame(("b", 5.0), ("a", 9.0), ("c", 5.0)), "not sorted"),
        (frame(("a", 9.0), ("b", 5.0), ("z", 5.0)), "match"),
        (frame(("a", 9.0), ("b", 5.0), ("b", 5.0)), "match"),
        (frame(("a", 9.0), ("b", 5.0), ("e", 5.0)), "score differs"),
        (frame(("a", 9.0), ("b", 5.0), ("e", 1.0)), "sort key"),
        (frame(("b", 5.0), ("c", 5.0), ("d", 5.0)), "sort key"),
        (frame(("a", 9.0001), ("b", 5.0), ("c", 5.0)), "score differs"),
    ],
)
def test_wrong_rows_at_a_limit_are_caught(answer, message):
    assert message in Reference(RANKING, ("-score",), limit=3).difference(answer)


def test_a_later_key_breaks_ties_unless_rounding_did():
    reference = Reference(RANKING, ("-score", "name"), limit=2)
    assert "name differs" in reference.difference(frame(("a", 9.0), ("c", 5.0)))
    assert reference.difference(frame(("a", 9.0), ("c", 5.0 + 1e-12))) is None


def test_rows_may_come_in_any_order_when_nothing_is_sorted():
    assert Reference(RANKING).difference(RANKING.reverse()) is None


@pytest.mark.parametrize("right", [None, NAN, INF, 0.0])
@pytest.mark.parametrize("given", [None, NAN, INF, -INF, 0.0])
def test_special_values_equal_only_themselves(right, given):
    assert (Reference(frame(("a", right))).difference(frame(("a", given))) is None) == (repr(right) == repr(given))


def test_names_and_types_count_only_for_polars_engines():
    reference = Reference(pl.DataFrame({"count": pl.Series([2], dtype=pl.UInt32), "total": [Decimal("1.50")]}))
    answer = pl.DataFrame({"count_star()": [2], "sum(x)": [1.5]})
    assert "columns" in reference.difference(answer)
    assert reference.difference(answer, SAME_VALUES) is None
    assert "count differs" in reference.difference(pl.DataFrame({"a": [2.5], "b": [1.5]}), SAME_VALUES)
    assert "do not fit" in reference.difference(pl.DataFrame({"a": [-2], "b": [1.5]}), SAME_VALUES)


def test_published_answers_are_rounded_to_cents():
    reference = Reference(frame(("a", 16.38)))
    assert reference.difference(frame(("a", 16.3849)), TO_THE_CENT) is None
    assert reference.difference(frame(("a", 16.39)), TO_THE_CENT)


def changed_row(column, value):
    return pl.when(col("key") == 7).then(value).otherwise(col(column)).alias(column)


@pytest.mark.parametrize(
    ("change", "right"),
    [
        (col("value") * (1 + 1e-13), True),
        (changed_row("value", col("value") + 0.001), False),
        (changed_row("value", None), False),
        (changed_row("value", NAN), False),
        (changed_row("key", 8), False),
        (col("value").reverse(), False),
    ],
)
def test_large_results_are_checked_by_digest(monkeypatch, change, right):
    monkeypatch.setattr(_answers, "_MOST_ROWS_TO_SORT", 100)
    monkeypatch.setattr(_answers, "_BUCKETS", 64)
    rows = pl.select(key=pl.int_range(5000)).with_columns(value=col("key") / 3)
    assert (Reference(rows).difference(rows.with_columns(change).reverse()) is None) == right
