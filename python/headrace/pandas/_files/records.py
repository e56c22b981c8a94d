"""Scans of a text file's records. One that the parser does not take leaves the whole file to pandas."""

import ctypes
import os
from collections.abc import Callable
from pathlib import Path

from headrace._callback import Callback
from headrace._errors import FileError
from headrace._native import FileList, TextLayout, TextScan, array
from headrace.pandas._columns import Column
from headrace.pandas._dtypes import TEXT, UINT32
from headrace.pandas._files.paths import text_rows
from headrace.pandas._mirrors import make_room
from headrace.pandas._relations import Lowering, Node, Relation
from headrace.pandas._session import decline, require
from headrace.pandas._values import Value, field, literal

SAMPLED_ROWS = 1000
_REFUSAL = Callback(lambda _: False, [])


def parsed(file: Path, layout: TextLayout, parse: Callable[[Value], list[Value]]) -> list[Column]:
    """`parse` takes a record that is not blank."""
    record = field(TEXT)
    values = parse(record)
    fields = [field(value.dtype) for value in values]

    def lower(lowering: Lowering) -> Node:
        make = lowering.builder.make
        arguments = make("hr_plan_arguments", Node(lowering.builder, 0, []).exprs([literal(None, TEXT)]), 1)
        records = Node(lowering.builder, arguments, [field(UINT32), record])
        records = records.then("hr_plan_filter", records.expr(record.test("ne", "") & record.test("ne", "\r")))
        parser = records.then("hr_plan_project", records.exprs(values), len(values))
        files = make("hr_survey_text_files", FileList(array(ctypes.c_char_p, [os.fsencode(file)]), 1), layout)
        scan = TextScan(files, parser.plan, _REFUSAL.address, None, text_rows(file), b"a file")
        return Node(lowering.builder, make("hr_plan_text_scan", ctypes.byref(scan)), fields)

    make_room(2 * file.stat().st_size)
    try:
        columns = Relation(lower).run(fields)
    except FileError:
        decline("a record is unusual, or is not of the types of the first ones")
    require(columns[0].rows, "the file has no rows")
    return columns


def expecting(value: Value, condition: Value) -> Value:
    return value.call("require", condition.otherwise(True), literal("an unusual record", TEXT))
