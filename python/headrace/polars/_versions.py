"""Everything that differs between the supported releases of Polars."""

from typing import Any

import polars as pl
from polars.lazyframe import engine_config

RELEASE = tuple(int(part) for part in pl.__version__.split(".")[:2])
POLARS_2 = RELEASE >= (2, 0)

# What NodeTraverser.version() gives on the releases that the tests have passed on. Even a minor step has hidden new
# meanings in old views, so no other version is trusted.
TESTED_PLANS = {(14, 7): "1.44.2", (15, 2): "2.0", (16, 0): "2.1", (16, 2): "2.2"}

# A left or right join on an inequality is viewed exactly like one on an equality.
HIDES_OUTER_JOIN_CONDITIONS = RELEASE < (2, 1)

# with_columns on a frame with no columns gives one row, whatever the frame's height.
EMPTY_FRAMES_KEEP_HEIGHT = POLARS_2

# In groups, sort_by loses the order of keys that were themselves reordered.
MISALIGNS_SORT_KEYS = RELEASE < (2, 2)

# Polars 2 adds this column of structs with no fields, whose values nothing reads, to keep count of the rows.
HEIGHT_COLUMN = "__POLARS_INTERNAL_HEIGHT_COLUMN"

# is_in compares times of different units by their values, and not by their ticks.
ALIGNS_UNITS_OF_MEMBERS = POLARS_2

# // and % take decimals.
FLOORS_DECIMALS = POLARS_2

# Rounding a Decimal, or taking its sign, gives it the digit that the result may need.
WIDENS_ROUNDED_DECIMALS = POLARS_2

# round_sig_figs of an integer is exact, and null on overflow. Before, it went through Float64 and saturated.
ROUNDS_INTEGERS_EXACTLY = RELEASE >= (2, 2)

# On overflow dt.cast_time_unit raises, and dt.total_nanoseconds gives null. Before, both wrapped.
CHECKS_UNIT_CHANGES = POLARS_2
CHECKS_DURATION_TOTALS = RELEASE >= (2, 2)

# A Decimal is cast to an integer by dropping its fraction. Before, it was rounded half to even.
TRUNCATES_DECIMALS_TO_INTEGERS = RELEASE >= (2, 1)

# A Decimal is cast to the nearest float. Before, its unscaled value and its unit were each rounded and then divided.
CASTS_DECIMALS_TO_NEAREST_FLOATS = POLARS_2

# Horizontal sums and means add 8- and 16-bit integers as Int64, and even a single Decimal's sum has precision 38.
WIDENS_HORIZONTAL_SUMS = RELEASE >= (2, 2)

# str.json_path_match reads a float exactly, and str.json_decode applies a timestamp's offset.
MATCHES_JSON_FLOATS_EXACTLY = RELEASE >= (2, 2)
DECODES_JSON_OFFSETS = RELEASE >= (2, 1)

# An expression can say whether it works row by row.
DESCRIBES_EXPRESSIONS = POLARS_2

# A scan's view does not say what it does with files whose columns differ.
HIDES_SCAN_POLICIES = not POLARS_2

# An exception in an IO source becomes a ComputeError.
WRAPS_ERRORS_OF_SOURCES = not POLARS_2


def default_engine() -> pl.Engine:
    """What would collect a query if Headrace were not there."""
    affinity = engine_config.get_engine_affinity()  # type: ignore[attr-defined]
    if affinity == "streaming" or (POLARS_2 and affinity != "in-memory"):
        return pl.StreamingEngine()
    return pl.InMemoryEngine()


def flag_that_avoids(unviewable: NotImplementedError) -> tuple[str | None, bool]:
    """The optimiser's flag and value, if any, under which it does not make the node that could not be viewed."""
    message = str(unviewable)
    if message == "nested loop join":  # a cross join, fused with its filter
        return "streaming", True
    if message == "join with a fused predicate":  # only 2.0 hides it
        return "predicate_pushdown", False
    if message.startswith(("total order", "min with", "max with", "row_encode")):  # an end of sorted values
        return "simplify_expression", False
    return None, False


def is_hidden_scan(unviewable: NotImplementedError) -> bool:
    """As IPC files and Python's buffers are."""
    return "scan" in str(unviewable).lower() or str(unviewable).startswith("FastCount")


def has_stand_in(unviewable: NotImplementedError) -> bool:
    """Whether what could not be viewed may be read from the serialised query."""
    functions = "business", "binary expr", "categorical expr", "anonymousfunction", "fold", "reduce"
    others = (
        "list.eval",
        "list.to_map",
        "field",
        "cum_fold",
        "cum_reduce",
        "a join's validate=",
        "rolling map",
        "reshape",
    )
    return str(unviewable) in (*functions, *others) or str(unviewable).startswith("map.")


def serialised_keys(join: Any, side: str) -> Any:
    """Those of the "left" or the "right" side of a serialised join on equal keys."""
    keys = join["condition"]["Equi"]
    return [pair[side == "right"] for pair in keys["on"]] if "on" in keys else keys[f"{side}_on"]


def join_predicate(join: Any) -> Any:
    """The filter that the optimiser fused into a join, if any."""
    return getattr(join, "predicate", None)


def ignores_extra_columns(file_options: Any) -> bool:
    """False also where the view does not say."""
    return bool(getattr(file_options, "extra_columns_policy", None) == "ignore")


def scan_allowances(file_options: Any) -> set[str]:
    """How a scan's files may differ, if the view says: by "missing" or "extra" columns, or by a policy's cast."""
    policies = {kind: getattr(file_options, f"{kind}_columns_policy", "raise") for kind in ("missing", "extra")}
    policies |= getattr(file_options, "cast_columns_policy", {})
    return {name for name, policy in policies.items() if policy not in (False, "raise")}


def is_lenient(file_options: Any) -> bool:
    return bool(scan_allowances(file_options) - {"null_upcast"})


def table_format_features(file_options: Any) -> list[str]:
    """The features of Iceberg and Delta tables that a scan uses."""
    names = ("deletion_files", "column_mapping", "default_values")
    return [name for name in names if getattr(file_options, name, None) is not None]


def is_encrypted(parquet_options: dict[str, Any]) -> bool:
    return any(parquet_options.get(name) is not None for name in ("decryption", "decryption_properties"))


def builds_plan_only(sink_options: dict[str, Any]) -> bool:
    """Polars 1 also sends lazy sinks to the engine, which is to return their plan."""
    return bool(sink_options.get("lazy"))


# Text
FIND_COUNTS_CHARS = RELEASE >= (2, 2)  # earlier, bytes
ZFILL_COUNTS_CHARS = POLARS_2  # earlier, bytes
REPLACE_ALWAYS_EXPANDS_GROUPS = POLARS_2  # earlier, "$0" is left alone if the pattern has no punctuation
SIGMA_SEES_WHOLE_TEXT = POLARS_2  # earlier, lowering a sigma ignores leading 16-byte blocks of ASCII
TITLECASE_HAS_OWN_MAPPING = POLARS_2  # earlier, text is lowered and its words' first letters are put in upper case

# Nested and categorical types
MAP: Any = getattr(pl, "Map", type("Map", (), {}))  # nothing is of this type before there are maps
CASTS_ENUMS_TO_INTEGERS = not POLARS_2
NULL_LISTS_MAKE_NULL_STRUCTS = POLARS_2  # earlier, to_struct gives a struct of nulls
CASTS_TEXT_TO_DATES = not POLARS_2


# Functions whose rules have changed since this release, and which are left to it.
OUTDATED_FUNCTIONS = (
    {"entropy", "qcut", "StringFunction.Reverse", "StringFunction.Normalize"} if RELEASE < (2, 2) else set()
)
OUTDATED_FUNCTIONS |= set() if POLARS_2 else {"peak_min", "peak_max"}

# Statistics
ONE_ROW_HAS_NO_COVARIANCE = RELEASE < (2, 1)  # it is zero; later, as the formula says
NO_PAIRS_HAVE_NULL_CORRELATION = RELEASE >= (2, 2)  # earlier, NaN
RANKS_FRAMES_BY_LAST_ROW = RELEASE < (2, 1)  # a rolling rank by time is null if its window ends in a null
ROLLING_MIN_SAMPLES = "min_samples" if RELEASE >= (2, 2) else "min_periods"  # its name in a serialised plan
