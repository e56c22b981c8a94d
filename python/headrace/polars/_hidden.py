"""What Polars does not show to engines, taken from the serialised query instead.

`pl.field` becomes a field of its struct, and a join's `validate` a check of its inputs. Anything else becomes a
stand-in that Polars does show: a row-wise call on the same inputs, with the same dtype, and a literal that names what
it stands for. What `list.eval` and its kin evaluate is planned by itself, once the type of the items is known.
An island has a stand-in too.
"""

import hashlib
from collections.abc import Callable
from functools import partial

import msgpack  # type: ignore[import-untyped]
import polars as pl

from headrace._errors import UnsupportedError
from headrace.polars import _island_calls, _versions
from headrace.polars._expressions import ITEM, Expr, Graph, ItemPlan, Kind, Reach
from headrace.polars._functions import decline
from headrace.polars._hidden_calls import FrameCall, HiddenCall, frame_call, hidden_call
from headrace.polars._island_calls import Found, Island
from headrace.polars._query import visit
from headrace.polars._reader import Reader
from headrace.polars._selections import Site, reshape
from headrace.polars._serialised import Placeholder, SerialisedQuery, Tree
from headrace.polars._trees import HOLE, as_expr, filled, part, replaced, tags_in, within

_GUARDS = {"fill": HOLE.forward_fill(), "shuffle": HOLE.shuffle(), "drop_nulls": HOLE.drop_nulls()}
_UNIQUE_SIDES = {"OneToOne": ("left", "right"), "OneToMany": ("left",), "ManyToOne": ("right",)}

# Gives what a stand-in stands for, from its node and its first argument.
Maker = Callable[[Graph, int, Expr], Expr]


def _without_fields(tree: Tree) -> Tree | None:
    node = part(tree, "StructEval")
    if not node:
        return None
    if "Selector" in repr(node["expr"]):
        decline("pl.field for several structs at once")

    def field(tree: Tree) -> Tree | None:
        names = part(tree, "Field")
        return filled(HOLE.struct.field(names), node["expr"]) if isinstance(names, list) else None

    parts = node | {"evaluation": within(node["evaluation"], "StructEval", field)}
    return {"StructEval": replaced(parts, _without_fields)}


def _gathered(inputs: list[Tree]) -> Tree:
    """One struct, which has the first input's name."""
    return filled(pl.struct(HOLE, *(HOLE.name.suffix(f" {at}") for at in range(1, len(inputs)))), *inputs)


def _of_item(evaluation: Tree) -> Tree:
    return within(evaluation, "Eval", lambda tree: {"Column": ITEM} if tree in ("Element", {"Column": ""}) else None)


def _guarded(tree: Tree, guards: list[str]) -> Tree:
    """A guard is a call that tells the optimiser what a stand-in depends on."""
    for guard in guards:
        tree = filled(_GUARDS[guard], tree)
    return tree


def _unguarded(expr: Expr, guards: list[str], name: str) -> Expr:
    for guard in reversed(guards):
        if expr.name != guard:
            decline(f"{name} of a scalar")
        expr = expr.children[0]
    return expr


def _are_unique(keys: list[Tree], options: Tree) -> Tree:
    are_distinct = HOLE.n_unique() == pl.len()
    if options["how"] == "Full" and not options["nulls_equal"]:  # Polars may take all that have a null for one key
        with_nulls = pl.any_horizontal([HOLE.is_null()] * len(keys)).sum()
        return filled(are_distinct & (with_nulls <= 1), _gathered(keys), *keys)
    if len(keys) == 1 and not options["nulls_equal"]:
        return filled(HOLE.drop_nulls().n_unique() == HOLE.count(), *keys, *keys)
    return filled(are_distinct, _gathered(keys))


class StandIns:
    """Those of one query, by the literals that name them.

    Unless `declined` is None, there are islands for the functions with those keys, and for all that runs users' code.
    """

    def __init__(self, declined: set[tuple[str, str]] | None = None) -> None:
        self._makers: dict[bytes, Maker] = {}
        self._declined = declined
        self.islands: list[Island] = []

    def maker(self, name: object) -> Maker | None:
        return self._makers.get(name) if isinstance(name, bytes) else None

    def reveal(self, query: pl.LazyFrame) -> pl.LazyFrame:
        plan = SerialisedQuery(query)
        for node in list(plan.under(plan.root)):
            (fields,) = node.values()
            for name in fields.keys() - {"inputs", "input"}:
                fields[name] = self._revealed(plan, fields[name])
        for join in plan.all_of("Join"):
            self._check_inputs(plan, join)
        return plan.query()

    def _revealed(self, plan: SerialisedQuery, tree: Tree) -> Tree:
        def stand_in(tree: Tree) -> Tree | None:
            if self._declined is not None and (found := self._island(plan, tree)):
                return self._for_island(found.island, replaced(found.inputs, stand_in), tree)
            if framed := frame_call(tree, plan.function_behind):
                return self._for_frames(plan, framed._replace(input=replaced(framed.input, stand_in)), tree)
            if (node := part(tree, "Function")) and (shape := part(node["function"], "Reshape")):
                return self._for_reshape(shape, replaced(node["input"][0], stand_in), tree)
            if node := part(tree, "Eval"):
                return self._for_evaluation(plan, node, replaced(node["expr"], stand_in), tree)
            if call := hidden_call(tree, plan.function_behind):
                return self._for_call(call._replace(inputs=replaced(call.inputs, stand_in)), tree)
            return None

        return replaced(replaced(tree, _without_fields), stand_in)

    def _island(self, plan: SerialisedQuery, tree: Tree) -> Found | None:
        """An evaluation that holds one is an island as a whole, and so is a window that holds one of many rows."""
        if node := part(tree, "Eval"):
            is_one = part(node["variant"], "Cumulative") or self._reaches_in(plan, node["evaluation"])
            return _island_calls.of_evaluation(node) if is_one else None
        if node := part(tree, "Over"):
            return _island_calls.of_window(node) if self._reaches_in(plan, node["function"]) - {Reach.ROW} else None
        try:
            hidden_call(tree, plan.function_behind)
        except UnsupportedError:
            return _island_calls.of_function(tree)
        return _island_calls.of_function(tree) if _island_calls.is_declined(tree, self._declined or ()) else None

    def _reaches_in(self, plan: SerialisedQuery, tree: Tree) -> set[Reach]:
        reaches = set()

        def note(each: Tree) -> None:
            try:
                if found := self._island(plan, each):
                    reaches.add(found.island.reach)
            except UnsupportedError:  # it gives a scalar, say
                reaches.add(Reach.ANY_LENGTH)

        replaced(tree, note)
        return reaches

    def _for_island(self, island: Island, inputs: list[Tree], original: Tree) -> Tree:
        """The optimiser keeps all rows, and their order, for a forward fill. It shares no inputs that are shuffled."""
        guards = [] if island.reach is Reach.ROW else ["fill"]
        guards += ["shuffle"] if tags_in(original) & {"Random", "Sample"} else []

        def make(graph: Graph, node: int, gathered: Expr) -> Expr:
            gathered = _unguarded(gathered, guards, island.name)
            if gathered.name != "as_struct" or len(gathered.children) != len(inputs):
                decline(f"{island.name} of inputs that Polars has rewritten")
            return graph.island(node, island, gathered.children)

        self.islands.append(island)
        return self._stand_in(original, make, _guarded(_gathered(inputs), guards), original)

    def _stand_in(self, identity: object, maker: Maker, argument: Tree, original: Tree) -> Tree:
        name = hashlib.sha256(msgpack.packb(identity)).digest()
        self._makers[name] = maker
        # The mapping is uneven, so that Polars fails if it ever evaluates this, as it might to skip files.
        old, new = (pl.lit([None] * count, pl.List(pl.Null)) for count in (2, 3))
        template = HOLE.replace_strict(old, new, default=pl.lit(name), return_dtype=pl.dtype_of(HOLE))
        return filled(template, argument, original)

    def _for_call(self, call: HiddenCall, original: Tree) -> Tree:
        def make(graph: Graph, node: int, inputs: Expr) -> Expr:
            if inputs.name != "as_struct":
                decline(f"{call.name} of inputs that Polars has rewritten")
            options = *call.options, node  # calls that look equal may have been asked for different dtypes
            return graph.make(node, Kind.CALL, call.name, options, inputs.children)

        return self._stand_in([call.name, call.identity], make, _gathered(call.inputs), original)

    def _check_inputs(self, plan: SerialisedQuery, join: Tree) -> None:
        """Keys that repeat leave the query to Polars, which may have filtered them out before it looks."""
        options = join["options"]["args"]
        for side in _UNIQUE_SIDES.get(options["validation"], ()):
            is_valid = _are_unique(_versions.serialised_keys(join, side), options)
            check = self._for_call(HiddenCall("validated", (), None, [is_valid]), is_valid)
            join[f"input_{side}"] = plan.add({"Filter": {"input": join[f"input_{side}"], "predicate": check}})
        options["validation"] = "ManyToMany"

    def _for_evaluation(self, plan: SerialisedQuery, node: Tree, lists: Tree, original: Tree) -> Tree:
        if part(node["variant"], "Cumulative"):
            decline("cumulative_eval with min_samples=0")
        entry = self._revealed(plan, _of_item(node["evaluation"])), node["variant"] in ("ListAgg", "ArrayAgg")

        def make(graph: Graph, at: int, lists: Expr) -> Expr:
            return graph.make(at, Kind.EACH_LIST, "", (partial(self._plan, *entry),), (lists,))

        return self._stand_in(entry, make, lists, original)

    def _for_frames(self, plan: SerialisedQuery, call: FrameCall, original: Tree) -> Tree:
        evaluation = self._revealed(plan, _of_item(call.evaluation))

        def make(graph: Graph, at: int, guarded: Expr) -> Expr:
            options = partial(self._plan, evaluation, True), call.span, call.min_count
            return graph.make(at, Kind.EACH_FRAME, call.name, options, (_unguarded(guarded, ["fill"], call.name),))

        identity = call.name, evaluation, call.span.first, call.min_count
        return self._stand_in(identity, make, _guarded(call.input, ["fill"]), original)

    def _for_reshape(self, shape: list[Tree], values: Tree, original: Tree) -> Tree:
        sizes = [None if size == "Infer" else size["Specified"] - 1 for size in shape]
        guards = ["fill", "drop_nulls"]

        def make(graph: Graph, at: int, guarded: Expr) -> Expr:
            return reshape(Site(graph, at, "reshape", ()), _unguarded(guarded, guards, "reshape"), *sizes)

        return self._stand_in(["reshape", sizes], make, _guarded(values, guards), original)

    def _plan(self, tree: Tree, aggregates: bool, items: pl.DataType) -> ItemPlan:
        """If it `aggregates`, a scalar is left out of a list."""
        tree = replaced(tree, lambda t: {"Unique": True} if t == {"Unique": False} else None)  # as Polars gives them
        source = pl.LazyFrame._scan_python_function({ITEM: items}, Placeholder(0))
        query = source.select(as_expr(tree))
        plain = query._ldf.with_optimizations(pl.QueryOptFlags.none()._pyoptflags)
        traverser = visit(plain)
        view, reader = traverser.view_current_node(), Reader(traverser, plain.describe_optimized_plan, self)
        if type(view).__name__ != "Select" or len(view.expr) != 1:
            decline("evaluating several expressions for a list")
        result = reader.read(view.expr[0].node)
        if result.domain is None and not result.needs_other_rows:
            decline("evaluating a constant for a list")
        traverser.set_node(view.input)
        gives_list = not aggregates or result.domain is not None
        item = reader.graph.other(Kind.COLUMN, ITEM)
        return ItemPlan(item, result, lambda at: traverser.get_dtype(at) if isinstance(at, int) else at, gives_list)
