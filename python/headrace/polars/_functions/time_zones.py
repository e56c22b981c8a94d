"""Moving between instants and a time zone's wall clock.

A zone's history is read from Polars, not from the system's database, which may be of another release or give other
early history. It reaches the core as tables for the function `step`.
"""

import datetime as dt
import functools
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from headrace.polars._functions import Context, Value, decline
from headrace.polars._functions._operands import NANOSECONDS, failing_unless, stepped, tick_nanoseconds, ticks
from headrace.polars._types import time_zone

_DAY = 86_400
_YEAR = 366 * _DAY
_FIRST, _LAST = (int(dt.datetime(year, 1, 1, tzinfo=dt.UTC).timestamp()) for year in (1830, 2110))
_POLICIES = ("raise", "earliest", "latest", "null")


class _Span(NamedTuple):
    """In seconds. `saving` is the part of the offset from UTC that is daylight saving."""

    start: int
    offset: int
    saving: int
    name: str


def _instants(seconds: pl.Series, zone: str) -> pl.Series:
    return (seconds * 1000).cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(zone)


def _spans_at(seconds: pl.Series, zone: str, with_names: bool) -> pl.DataFrame:
    instants = _instants(seconds, zone).dt
    base, saving = instants.base_utc_offset().dt.total_seconds(), instants.dst_offset().dt.total_seconds()
    names = instants.to_string("%Z") if with_names else ""
    return pl.DataFrame({"start": seconds, "offset": base + saving, "saving": saving, "name": names})


def _differ(a: pl.DataFrame, b: pl.DataFrame) -> pl.Series:
    return (a["offset"] != b["offset"]) | (a["saving"] != b["saving"]) | (a["name"] != b["name"])


@functools.cache
def _history(zone: str, with_names: bool = False) -> list[_Span]:
    """Looks at every midnight, and then halves the days that differ. No zone has changed twice in a day."""
    days = _spans_at(pl.int_range(_FIRST, _LAST, _DAY, eager=True), zone, with_names)
    changes = _differ(days[:-1], days[1:])
    before, after = days[:-1].filter(changes), days[1:].filter(changes)
    low, high = before["start"], after["start"]
    for _ in range(_DAY.bit_length()):
        middle = (low + high) // 2
        changed = _differ(_spans_at(middle, zone, with_names), before)
        low, high = low.zip_with(changed, middle), middle.zip_with(changed, high)
    found = _spans_at(high, zone, with_names)
    if _differ(found, after).any() or (high > _LAST - _YEAR).any():
        decline(f"the time zone {zone}, whose changes are too frequent or never end,")
    return [_Span(*row) for row in (days.row(0), *found.rows())]


def _step(context: Context, value: Value, steps: Iterable[tuple[int, int]], *, in_ticks: bool = True) -> Value:
    """The amount of the last (second, amount) that the value has reached, or of the first."""
    scale = NANOSECONDS["s"] // tick_nanoseconds(value.dtype)
    scaled = ((second * scale, amount * scale if in_ticks else amount) for second, amount in steps)
    return stepped(context, ticks(context, value), scaled)


def _in_zone(context: Context, value: Value, zone: str | None) -> Value:
    """Relabels a Datetime."""
    assert isinstance(value.dtype, pl.Datetime)
    return context.cast(value, pl.Datetime(value.dtype.time_unit, zone))


def _moved(context: Context, value: Value, name: str, amount: Value, zone: str | None) -> Value:
    return _in_zone(context, context.cast(context.call(name, ticks(context, value), amount), value.dtype), zone)


def is_zoned(value: Value) -> bool:
    """Whether its wall clock can differ from its instant."""
    return time_zone(value.dtype) not in (None, "UTC")


def offset_part(context: Context, value: Value, part: str) -> Value:
    """The "offset", "saving" or "base" of a Datetime with a time zone, as a count of its ticks."""
    spans = _history(time_zone(value.dtype) or "UTC")
    amounts = [span.offset - span.saving if part == "base" else getattr(span, part) for span in spans]
    return _step(context, value, zip((span.start for span in spans), amounts, strict=True))


def offset_text(context: Context, value: Value, directive: str) -> Value:
    """A Datetime's offset from UTC or its zone's abbreviation, as a directive such as %z writes it."""
    zone = time_zone(value.dtype) or "UTC"
    starts = [span.start for span in _history(zone, directive == "%Z")]
    texts = _instants(pl.Series(starts), zone).dt.to_string(directive).to_list()
    distinct = sorted(set(texts))
    position = _step(context, value, zip(starts, map(distinct.index, texts), strict=True), in_ticks=False)
    return context.call("choose", context.cast(position, pl.Int32), *(context.literal(t, pl.String) for t in distinct))


def wall_clock(context: Context, value: Value) -> Value:
    """What clocks show in the value's zone, without the zone. Any other value is left as it is."""
    if is_zoned(value):
        return _moved(context, value, "add", offset_part(context, value, "offset"), None)
    return _in_zone(context, value, None) if time_zone(value.dtype) else value


class _Readings(NamedTuple):
    """The instants that a wall clock may stand for. They are in the wrong order for a time that was skipped."""

    earliest: Value
    latest: Value


def _readings(context: Context, clock: Value, zone: str) -> _Readings:
    spans = _history(zone)

    def reading(pick: Callable[[int, int], int]) -> Value:
        steps = [(new.start + pick(old.offset, new.offset), new.offset) for old, new in pairwise([spans[0], *spans])]
        return _moved(context, clock, "subtract", _step(context, clock, steps), zone)

    return _Readings(reading(max), reading(min))


def place(
    context: Context, clock: Value, zone: str | None, ambiguous: str = "raise", non_existent: str = "raise"
) -> Value:
    """The instant at which clocks in `zone` show `clock`."""
    if ambiguous not in _POLICIES:
        decline(f"ambiguous={ambiguous!r}")
    if zone is None or zone == "UTC":
        return _in_zone(context, clock, zone) if clock.dtype == pl.Datetime else clock
    earliest, latest = _readings(context, clock, zone)
    result = latest if ambiguous == "latest" else earliest
    for policy, test, problem in ((ambiguous, "ge", "ambiguous"), (non_existent, "le", "non-existent")):
        is_fine = context.call(test, earliest, latest)
        if policy == "raise":
            result = failing_unless(context, result, is_fine, f"a datetime is {problem} in time zone '{zone}'")
        elif policy == "null":
            result = context.if_else(is_fine, result, context.literal(None, result.dtype))
    return result


def place_by(context: Context, clock: Value, zone: str | None, ambiguous: Value, non_existent: str = "raise") -> Value:
    """Like `place`, for a policy that may differ from row to row."""
    if ambiguous.is_literal:
        return place(context, clock, zone, ambiguous.literal("`ambiguous`"), non_existent)
    if ambiguous.dtype != pl.String or zone is None or zone == "UTC":
        decline(f"a column of {ambiguous.dtype} as `ambiguous` for the time zone {zone}")
    position = context.call("index_in", ambiguous, *(context.literal(policy, pl.String) for policy in _POLICIES))
    known = context.call("or", context.call("is_null", ambiguous), context.call("is_not_null", position))
    position = context.call("require_supported", position, known, context.literal("an unknown `ambiguous`", pl.String))
    result = context.literal(None, pl.Null)
    for index, policy in enumerate(_POLICIES):
        chosen = context.call("eq", position, context.literal(index, pl.Int32))
        result = context.if_else(chosen, place(context, clock, zone, policy, non_existent), result)
    return result


def place_like(context: Context, clock: Value, original: Value) -> Value:
    """Places a clock that was computed from `original`, whose daylight saving settles any doubt (RFC 5545)."""
    zone = time_zone(original.dtype)
    if zone is None or zone == "UTC":
        return place(context, clock, zone)
    failure = f"could not localize a datetime to time zone '{zone}'"
    saving = offset_part(context, original, "saving")
    earliest, latest = _readings(context, clock, zone)

    early_fits, late_fits = (
        context.call("eq", offset_part(context, at, "saving"), saving) for at in (earliest, latest)
    )
    repeated = context.if_else(early_fits, earliest, failing_unless(context, latest, late_fits, failure))

    hour = context.literal(NANOSECONDS["h"] // tick_nanoseconds(clock.dtype), pl.Int64)
    next_hour = _readings(context, _moved(context, clock, "add", hour, None), zone)
    back = context.call("negate", offset_part(context, next_hour.earliest, "saving"))
    back = failing_unless(context, back, context.call("le", *next_hour), failure)
    shift = context.if_else(context.cast(saving, pl.Boolean), saving, back)
    skipped = place(context, _moved(context, clock, "add", shift, None), zone)

    in_doubt = context.if_else(context.call("lt", earliest, latest), repeated, skipped)
    return context.if_else(context.call("ne", earliest, latest), in_doubt, earliest)
