"""docs/supported.md says what the code does."""

import fnmatch
import re

import polars as pl
import pytest

from headrace.bench._catalogue import TABLE, as_query, operations
from headrace.polars import _versions
from manual import code_in, rows, section

NEWEST = list(_versions.TESTED_PLANS.values())[-1]
pytestmark = pytest.mark.skipif(not f"{pl.__version__}.".startswith(f"{NEWEST}."), reason=f"the page is about {NEWEST}")

_WITH_PARAMETERS = {
    "Array": pl.Array(pl.Int8, 2),
    "Datetime": pl.Datetime("ns", "Asia/Tokyo"),
    "Decimal": pl.Decimal(30, 2),
    "Enum": pl.Enum(["a"]),
    "List": pl.List(pl.String),
    "Map": getattr(pl, "Map", lambda *_: None)(pl.String, pl.Int8),
    "Struct": pl.Struct({"a": pl.Int8}),
}


def _runs(engine, query):
    return not engine.explain(query).startswith("Headrace would raise")


def test_the_releases():
    listed = re.search(r"tested with (.*?)\. ", section("supported.md", "Polars releases"))[1]
    assert re.split(", | and ", listed) == list(_versions.TESTED_PLANS.values())


def test_the_types(engine):
    for label, text in rows(section("supported.md", "Types")):
        names = [name for name in re.findall(r"\b[A-Z]\w+", f"{label} {text}") if name in pl.datatypes.__all__]
        assert names
        for name in names[:1] if label == "Declined" else names:
            column = pl.Series("x", [None], dtype=_WITH_PARAMETERS.get(name) or getattr(pl, name))
            assert _runs(engine, column.to_frame().lazy()) == (label != "Declined"), name


def test_the_operations(engine):
    known, listed = operations(), set()
    for owner, names in rows(section("supported.md", "Operations")):
        for pattern in code_in(names):
            matches = fnmatch.filter(known, f"{code_in(owner)[0]}.{pattern}")
            assert matches, f"Polars has no {pattern}"
            listed.update(matches)
    declined = set()
    for name, make_uses in known.items():
        queries = list(map(as_query, make_uses(TABLE)))
        assert queries, f"_catalogue.py needs a valid call of {name}"
        if not any(_runs(engine, query) for query in queries):
            declined.add(name)
    assert not declined - listed, f"add to the page: {sorted(declined - listed)}"
    assert not listed - declined, f"these run, so take them off the page: {sorted(listed - declined)}"


def test_the_uses_that_are_declined(engine):
    running = []
    for use, example in rows(section("supported.md", "Uses that are declined")):
        made = eval(code_in(example)[0], {"pl": pl, "col": pl.col, "frame": TABLE.lazy()})
        query = TABLE.lazy().select(made) if isinstance(made, pl.Expr) else made
        query.collect()
        running += [use] * _runs(engine, query)
    assert not running, f"these run, so take them off the page: {running}"
