import polars as pl
import pytest
from polars.testing import assert_frame_equal

from headrace.polars import _versions
from scalar_samples import FLOATS, floats, integers, pairs, select, x, y

FUNCTIONS = ["sqrt", "cbrt", "exp", "log", "log10", "log1p", "cot", "degrees", "radians"]
FUNCTIONS += [f"{arc}{name}{h}" for arc in ("", "arc") for name in ("sin", "cos", "tan") for h in ("", "h")]
FUNCTIONS += [name for name in ("erf", "erfc") if hasattr(x, name)]


@pytest.mark.parametrize("values", [floats(pl.Float32), floats(pl.Float64), integers(pl.Int32)], ids=range(3))
def test_functions(check, values):
    exprs = [getattr(x, name)() for name in FUNCTIONS]
    exprs += [x.log(y), x.log(2), pl.arctan2(x, y), x ** (y * 1.0), x**-1.5, x**10.0, 2.0**x]
    check(select(pairs(values, values), exprs))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_rounding_floats(check, dtype):
    ties = pl.Series([0.125, 0.135, 1.005, -3.5, 1000.0, 999.96, 1.23456789e-25, 5e-324]).cast(dtype)
    exprs = [x.floor(), x.ceil(), *(x.round_sig_figs(digits) for digits in (1, 3, 12))]
    for places in (0, 2, 30, 400):
        exprs += [x.round(places), x.round(places, "half_away_from_zero"), x.truncate(places)]
    check(select(pl.concat([floats(dtype), ties]), exprs), exact=True)


@pytest.mark.parametrize("dtype", [pl.Int8, pl.Int64, pl.UInt64], ids=str)
def test_rounding_integers(check, dtype):
    values = pl.concat([integers(dtype), pl.Series([15, 25, 125], dtype=dtype)])
    check(select(values, [x.round(1), x.floor(), x.ceil(), x.round_sig_figs(1), x.round_sig_figs(2)]), exact=True)


NUMBERS = pl.LazyFrame(
    {
        "key": [1, 1, 2, 2, 3, 4, 4],
        "share": [0.0, 2.5, 1.0, None, None, 0.0, 0.0],
        "real": [0.0, -7.5, float("nan"), 3.0, None, float("inf"), -0.3],
        "whole": pl.Series([-128, 7, -7, 0, None, 5, -1], dtype=pl.Int8),
    }
)


@pytest.mark.skipif("entropy" in _versions.OUTDATED_FUNCTIONS, reason="it is left to this Polars")
@pytest.mark.parametrize("normalize", [True, False])
def test_entropy(check, normalize):
    entropies = pl.col("share", "real", "whole").entropy(2, normalize=normalize)
    for query in (NUMBERS, NUMBERS.head(0)):
        check(query.select(entropies))
    check(NUMBERS.group_by("key", maintain_order=True).agg(entropies))


@pytest.mark.skipif(not hasattr(pl.Expr, "x_log_y"), reason="this Polars lacks it")
def test_x_log_y(check):
    check(NUMBERS.select(pl.col("share", "real", "whole").x_log_y("real", 10)))


@pytest.mark.skipif(not hasattr(pl.Expr, "truncdiv"), reason="this Polars lacks it")
@pytest.mark.parametrize("divisor", [2, -1, 0, 0.1, pl.col("whole").reverse()])
def test_truncdiv(check, divisor):
    check(NUMBERS.select(pl.col("real", "whole").truncdiv(divisor)), exact=True)


def test_describe(engine):
    frame = NUMBERS.drop("real").with_columns(text=pl.col("key").cast(pl.String), day=pl.col("key").cast(pl.Date))
    with pl.Config():
        pl.Config.set_engine_affinity(engine)
        described = frame.describe()
    assert engine.last_run.kernels_launched > 0
    assert_frame_equal(described, frame.describe())
