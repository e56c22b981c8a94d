import polars as pl
import pytest

from scalar_samples import FLOATS, floats, integers, pairs, select, x, y

FUNCTIONS = ["sqrt", "cbrt", "exp", "log", "log10", "log1p", "cot", "degrees", "radians"]
FUNCTIONS += [f"{arc}{name}{h}" for arc in ("", "arc") for name in ("sin", "cos", "tan") for h in ("", "h")]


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
