import random

import polars as pl
import pytest
from polars.exceptions import InvalidOperationError

from scalar_samples import UNITS, assert_both_raise, select, temporals, x

DATE_DIRECTIVES = "%Y %G %y %m %d %e %j %u %w %V %U %W %b %h %B %a %A %D %x %F %-d %_m %0e é%%%n%t"
TIME_DIRECTIVES = "%H %k %I %l %M %S %f %p %P %3f %6f %9f %.f %.3f %.6f %.9f %R %T %X %r %-H"
DATE_FORMATS = ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%D", "%d %b %Y", "%B %-d, %Y", "%Y-%j", "%a %e %b %Y", "%Y-%m"]
DATETIME_FORMATS = ["%F %T", "%FT%T%.f", "%F %T%.3f", "%Y%m%d%H%M%S", "%F %I:%M %p", "%c", "%F %T.%6f", "%F"]


def counts(least, greatest):
    draw = random.Random(1)
    return [0, *(draw.randrange(least, greatest) // 1000**zeros * 1000**zeros for zeros in range(4) for _ in range(50))]


def written_and_mistyped(spelling):
    """Instants in the format, and copies of them with a character dropped, added or changed."""
    instants = temporals(counts(-(10**15), 3 * 10**15), pl.Datetime("us", "America/St_Johns"))
    words, draw = instants.dt.to_string(spelling).drop_nulls().to_list(), random.Random(2)
    for word in words * 10:
        at = draw.randrange(len(word))
        words.append(word[:at] + draw.choice(["", *"0169 -:+.aTZ"]) + word[at + draw.randrange(2) :])
    return pl.Series([*words, words[0].lower(), "", None])


@pytest.mark.parametrize(
    ("values", "spelling"),
    [
        (temporals([*range(-400, 400), *range(-(10**6), 4 * 10**6, 9973)], pl.Date), DATE_DIRECTIVES),
        (temporals(counts(0, 86_400 * 10**9), pl.Time), TIME_DIRECTIVES),
        *(
            (temporals(counts(-(10**15), 10**15), pl.Datetime(unit)), f"{DATE_DIRECTIVES} {TIME_DIRECTIVES} %c")
            for unit in UNITS
        ),
    ],
    ids=["date", "time", *UNITS],
)
def test_formatting(check, values, spelling):
    check(select(values, [x.dt.to_string(spelling), x.dt.to_string(), x.dt.to_string("iso:strict"), x.cast(pl.String)]))


@pytest.mark.parametrize("spelling", DATE_FORMATS)
def test_parsing_dates(check, spelling):
    check(select(written_and_mistyped(spelling), [x.str.to_date(spelling, strict=False)]))


@pytest.mark.parametrize("spelling", [*DATETIME_FORMATS, "%FT%T%z", "%F %T%.f %:z"])
def test_parsing_datetimes(check, spelling):
    exprs = [x.str.to_datetime(spelling, time_unit=unit, strict=False) for unit in (None, "ms", "ns")]
    check(select(written_and_mistyped(spelling), exprs))


def test_parsing_any_form_of_offset(check):
    offsets = ["Z", "z", "+01", "-0130", " +01:30", "−01:00", "+24:00", "+01:60", "+1", ""]
    values = pl.Series([f"2024-02-29T23:59:59{offset}" for offset in offsets])
    check(
        select(values, [x.str.to_datetime("%FT%T%#z", time_zone=zone, strict=False) for zone in (None, "Asia/Tokyo")])
    )


@pytest.mark.parametrize("spelling", ["%T", "%H:%M", "%T%.f", "%r"])
def test_parsing_times(check, spelling):
    check(select(written_and_mistyped(spelling), [x.str.to_time(spelling, strict=False)]))


def test_a_strict_parse_raises(engine):
    assert_both_raise(engine, pl.Series(["2024-02-29", "2023-02-29"]), x.str.to_date("%F"), InvalidOperationError)


def test_iso_text_needs_no_format(check):
    check(select(pl.Series([None, "2024-02-29", "0012-11-10"]), [x.str.to_date(), x.str.to_datetime()]))
    values = pl.Series(["2024-02-29 01:02:03", "1969-12-31T23:59:59.123456789", "2000-01-02", None])
    check(select(values, [x.str.to_datetime(time_unit=unit) for unit in (None, "ns")]))


def test_times_and_rfc_3339(check):
    check(select(pl.Series(["01:02:03", None, "23:59:59.123456789"]), [x.str.to_time()]))
    values = pl.Series(["2024-02-29T01:02:03Z", None, "1969-12-31T23:59:59.123456789-03:30"])
    check(select(values, [x.str.to_datetime("%+"), x.str.to_datetime("%+", time_zone="Asia/Tokyo", time_unit="ms")]))


@pytest.mark.skipif(pl.__version__ >= "2", reason="Polars 2 has no such casts")
def test_casting_iso_text(check):
    check(select(pl.Series(["2024-02-29", None]), [x.cast(pl.Date)]))
    values = pl.Series(["2024-02-29T01:02:03", None, "1969-12-31T23:59:59.123456789"])
    check(select(values, [x.cast(pl.Datetime(unit)) for unit in ("ms", "ns")]))


def test_other_text_with_no_format_is_left_to_polars(make_engine, check_declined):
    query = select(pl.Series(["29/02/2024", "01/03/2024"]), [x.str.to_date()])
    check_declined(query, "ISO 8601")
    lenient = make_engine(raise_on_fail=False)
    assert query.collect(engine=lenient).equals(query.collect())
    assert "ISO 8601" in lenient.last_run.fallback_reason


@pytest.mark.parametrize(
    "expr",
    [x.str.to_datetime("%s"), x.str.to_date("%F", exact=False), x.str.to_date("%F").dt.to_string("%C")],
    ids=range(3),
)
def test_what_is_not_implemented_is_declined(check_declined, expr):
    check_declined(select(pl.Series(["2024-02-29"]), [expr]), "format|exact")
