import operator
import random
from decimal import Decimal
from fractions import Fraction

import polars as pl
import pytest
from polars.exceptions import ComputeError

from scalar_samples import EXACT, RELEASE, assert_both_raise, decimals, pairs, polars_2_only, select, x, y

TYPE_PAIRS = [((15, 2), (15, 2)), ((9, 0), (18, 7)), ((38, 2), (38, 2)), ((38, 18), (20, 3)), ((38, 0), (38, 30))]
every_pair = pytest.mark.parametrize(("left", "right"), TYPE_PAIRS, ids=str)


def samples(precision, scale):
    """Ties, the borders of words, and random values of every length."""
    draw = random.Random(precision + scale)
    unscaled = [0, 1, 5, 50, 150, 250, 10**scale, 2**32, 2**63, 2**64 - 1, 2**64, 2**96 + 1, 10**precision - 1]
    unscaled += [draw.randrange(10**digits) for digits in range(2, 39, 2)]
    return decimals([value * draw.choice((1, -1)) for value in unscaled], pl.Decimal(precision, scale))


def pairs_that_fit(left, right, apply):
    """Leaves out the rows on which Polars would raise."""
    frame, limit = pairs(samples(*left), samples(*right)), 10 ** (38 - max(left[1], right[1]))

    def fits(a, b):
        if a is None or b is None:
            return True
        if b == 0 and apply not in (operator.add, operator.sub, operator.mul):
            return False
        return abs(apply(Fraction(a), Fraction(b))) < limit - 1

    return frame.filter(pl.Series([fits(a, b) for a, b in frame.rows()]))


@every_pair
@pytest.mark.parametrize("apply", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_arithmetic_is_exact(check, left, right, apply):
    check(select(pairs_that_fit(left, right, apply), [apply(x, y)]), exact=True)


@polars_2_only
@pytest.mark.parametrize(("left", "right"), [*TYPE_PAIRS[:1], *TYPE_PAIRS[3:]], ids=str)
@pytest.mark.parametrize("apply", [operator.floordiv, operator.mod])
def test_floored_division(check, left, right, apply):
    check(select(pairs_that_fit(left, right, apply), [apply(x, y)]), exact=True)


@every_pair
def test_comparisons_across_scales(check, left, right):
    exprs = [x == y, x != y, x < y, x <= y, x > y, x >= y, x.eq_missing(y), x < 24, x > 0.05, y == Decimal("0.500")]
    exprs += [x >= Decimal("0.055"), x < Decimal("1e20")]
    check(select(pairs(samples(*left), samples(*right)), exprs))


def test_chains_and_other_numbers(check):
    prices = decimals([0, 4, 5, -15, 10_494_950, 10**10 - 1], pl.Decimal(15, 2))
    count = y.cast(pl.Int32)
    exprs = [x * (1 - y) * (1 + y), x * y - y * 3, x / 7, x * count, count - x, x * 0.5, x + Decimal("0.001")]
    exprs += [x.is_between(Decimal("0.04"), Decimal("0.05")), (x + y).fill_null(x), x.clip(0, y), (x / 2).fill_null(0)]
    exprs += [pl.sum_horizontal(x, y), pl.sum_horizontal(x), pl.mean_horizontal(x, y), pl.max_horizontal(x, y + y)]
    check(select(pairs(prices, prices), [*exprs, -x, x.abs(), x.sign(), x.abs().sqrt()]), exact=True)


@pytest.mark.parametrize("dtype", [(15, 2), (18, 4), (38, 25)], ids=str)
def test_rounding(check, dtype):
    values = samples(*dtype)
    values = values.filter((values.abs() < Decimal(9).scaleb(dtype[0] - dtype[1] - 1, EXACT)).fill_null(True))
    exprs = [x.floor(), x.ceil()]
    for places in (0, 1, 30):
        exprs += [x.round(places), x.round(places, "half_away_from_zero"), x.truncate(places)]
    exprs += [x.round_sig_figs(digits) for digits in (1, 2, 20) if RELEASE >= (2, 0)]
    check(select(values, exprs), exact=True)


@pytest.mark.parametrize(
    ("expr", "left", "right"),
    [
        (x + y, 10**38 - 1, 1),
        (x - y, 1 - 10**38, 10**38 - 1),
        (x * y, 10**20, 10**20),
        (x * y, 10**37, 10**37),
        (x / y, 10**36, 1),
        (x / y, 1, 0),
        (x / y, 0, 0),
    ],
    ids=range(7),
)
def test_overflow_and_a_zero_divisor_raise(engine, expr, left, right):
    frame = pairs(decimals([left], pl.Decimal(38, 2)), decimals([right], pl.Decimal(38, 2)))
    assert_both_raise(engine, frame, expr, ComputeError)
