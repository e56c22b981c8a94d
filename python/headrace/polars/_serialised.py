"""A query as it was written, parsed from Polars' serialised form so that parts of it can be taken out or replaced."""

import contextlib
import copy
import dataclasses
import io
import pickle
import threading
import weakref
from collections.abc import Iterator
from typing import Any, NoReturn

import msgpack  # type: ignore[import-untyped]
import polars as pl

from headrace._errors import UnsupportedError

Tree = Any  # as MessagePack decodes it. A plan's node, like an expression, is a dict from its kind to its fields.

_BODY = b"\x83\xa4root"  # the map that follows Polars' version and its schema's hash
_INPUT_LISTS = ("inputs", "input")
_REFERENCES = "_headrace_references"  # Polars unpickles an expression's function only when it plans the query


@dataclasses.dataclass(frozen=True)
class Placeholder:
    """Stands where a Python source's function would."""

    index: int

    def __call__(self, *_: object) -> NoReturn:
        raise UnsupportedError("Polars cannot run a plan that was prepared for Headrace")


class _Reference:
    """Its pickle gives back the very object, for as long as this lives."""

    def __init__(self, target: object) -> None:
        self.target = target
        _references[id(self)] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _target_of, (id(self),)


_references: weakref.WeakValueDictionary[int, _Reference] = weakref.WeakValueDictionary()
_pickling = threading.RLock()


def _target_of(number: int) -> object:
    return _references[number].target


@contextlib.contextmanager
def pickling_by_reference(kept: list[_Reference]) -> Iterator[None]:
    """Polars gives a query's functions to `pickle.dumps`. Copies would lose their side effects."""
    with _pickling:
        dumps, thread = pickle.dumps, threading.get_ident()

        def dumps_here(target: object, *arguments: Any, **options: Any) -> bytes:
            if threading.get_ident() == thread:
                kept.append(target := _Reference(target))
            return dumps(target, *arguments, **options)

        pickle.dumps = dumps_here  # type: ignore[assignment]
        try:
            yield
        finally:
            pickle.dumps = dumps


def kind_of(node: Tree) -> str:
    return str(next(iter(node)))


def parquet_paths(scan: Tree) -> list[str] | None:
    """None unless these fields are those of a scan of Parquet files by their paths."""
    paths = scan["sources"].get("Paths")
    return None if paths is None or "Parquet" not in scan["scan_type"] else [path["inner"] for path in paths]


class SerialisedQuery:
    """Raises PolarsError for a query that cannot be serialised. In-memory frames are copied, at about 40 MB/s."""

    def __init__(self, query: pl.LazyFrame) -> None:
        self.references: list[_Reference] = list(getattr(query, _REFERENCES, ()))
        with pickling_by_reference(self.references):
            serialised = query.serialize()
        start = serialised.index(_BODY)
        self._head = serialised[:start]
        reader = msgpack.Unpacker(io.BytesIO(serialised[start:]), max_buffer_size=0, strict_map_key=False)
        fields: dict[str, Any] = {}
        for _ in range(reader.read_map_header()):
            name, begin = reader.unpack(), start + reader.tell()
            if name == "dataframes":  # each byte of these would become a Python number
                reader.skip()
                self._frames = serialised[begin : start + reader.tell()]
            else:
                fields[name] = reader.unpack()
        self._slots: list[Tree] = fields["dsl_plans"]
        self.root: Tree = self._slots[fields["root"]["idx"]]["value"]

    def inputs(self, node: Tree) -> list[Tree]:
        """A node refers to most of its inputs, but holds those that come as a list."""
        found = []
        for name, field in node[kind_of(node)].items():
            if isinstance(field, dict) and field.keys() == {"idx", "version"} and name != "df":
                found.append(self._slots[field["idx"]]["value"])
            elif isinstance(field, list) and name in _INPUT_LISTS:
                found += field
            elif name == "relations":  # the named frames of SQL
                found += (self._slots[key["idx"]]["value"] for _, key in field)
        return found

    def under(self, root: Tree) -> Iterator[Tree]:
        """Each node once."""
        stack, seen = [root], {id(root)}
        while stack:
            yield (node := stack.pop())
            stack += (unseen := [each for each in self.inputs(node) if id(each) not in seen])
            seen.update(map(id, unseen))

    def all_of(self, kind: str) -> list[Tree]:
        """The fields of each such node."""
        return [node[kind] for node in self.under(self.root) if kind in node]

    def add(self, node: Tree) -> Tree:
        """Gives what another node can have as its input."""
        self._slots.append({"value": node, "version": 1})
        return {"idx": len(self._slots) - 1, "version": 1}

    def function_behind(self, serialised: bytes) -> object:
        """None for a function that was already pickled when it came to this process."""
        return next((each.target for each in self.references if serialised.endswith(pickle.dumps(each))), None)

    def query(self, root: Tree | None = None) -> pl.LazyFrame:
        slots = [*self._slots, {"value": root or self.root, "version": 1}]
        key, pack = {"idx": len(self._slots), "version": 1}, msgpack.packb
        body = _BODY, pack(key), pack("dataframes"), self._frames, pack("dsl_plans"), pack(slots)
        query = pl.LazyFrame.deserialize(io.BytesIO(b"".join([self._head, *body])))
        setattr(query, _REFERENCES, self.references)
        return query

    def source(self, schema: pl.Schema, function: Any) -> Tree:
        """A node for a Python source. Polars may share the uses of one."""
        source = SerialisedQuery(pl.LazyFrame._scan_python_function(schema, function, is_pure=True))
        self.references = self.references + source.references
        return source.root

    @staticmethod
    def replace(node: Tree, new: Tree) -> None:
        node.clear()
        node.update(copy.copy(new))
