"""Edits a Parquet file's footer, to make the false figures that real writers have stored.

A Thrift struct is a dict from a field's number to its [type, value]. The constants name the numbers.
"""

import io

FILE_ROWS, ROW_GROUPS = 3, 4
CHUNKS, GROUP_BYTES, GROUP_ROWS = 1, 2, 3
CHUNK_METADATA = 3
VALUES, UNPACKED_SIZE, STORED_SIZE, STATISTICS, SIZE_STATISTICS = 5, 6, 7, 12, 16
OLD_HIGH, OLD_LOW, NULL_COUNT, HIGH, LOW, NAN_COUNT = 1, 2, 3, 5, 6, 9
TRUE, FALSE, BYTE, I64, BINARY, LIST, STRUCT = 1, 2, 3, 6, 8, 9, 12


def _read_varint(source):
    byte = source.read(1)[0]
    return byte if byte < 128 else byte - 128 | _read_varint(source) << 7


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _read(source, kind):
    if kind in (TRUE, FALSE):
        return None
    if kind == BYTE:
        return source.read(1)
    if kind == BINARY:
        return source.read(_read_varint(source))
    if kind == LIST:
        count, item_kind = divmod(source.read(1)[0], 16)
        return item_kind, [_read(source, item_kind) for _ in range(_read_varint(source) if count == 15 else count)]
    if kind != STRUCT:
        number = _read_varint(source)
        return number >> 1 ^ -(number & 1)
    fields, number = {}, 0
    while header := source.read(1)[0]:
        number = number + (header >> 4) if header >> 4 else _read(source, I64)
        fields[number] = [header & 15, _read(source, header & 15)]
    return fields


def _written(kind, value):
    if kind in (TRUE, FALSE, BYTE):
        return value or b""
    if kind == BINARY:
        return _varint(len(value)) + value
    if kind == LIST:
        item_kind, items = value
        return bytes([0xF0 | item_kind]) + _varint(len(items)) + b"".join(_written(item_kind, item) for item in items)
    if kind != STRUCT:
        return _varint(value << 1 ^ value >> 63)
    fields = (
        bytes([own]) + _written(I64, number) + _written(own, item) for number, (own, item) in sorted(value.items())
    )
    return b"".join(fields) + b"\0"


class Footer:
    """Leaving the block writes the changes back."""

    def __init__(self, path):
        self._path, content = path, path.read_bytes()
        self._pages = content[: -8 - int.from_bytes(content[-8:-4], "little")]
        self.file = _read(io.BytesIO(content[len(self._pages) :]), STRUCT)
        self.groups = self.file[ROW_GROUPS][1][1]
        self.chunks = [chunk[CHUNK_METADATA][1] for group in self.groups for chunk in group[CHUNKS][1][1]]
        self.statistics = [chunk[STATISTICS][1] for chunk in self.chunks if STATISTICS in chunk]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        footer = _written(STRUCT, self.file)
        self._path.write_bytes(self._pages + footer + len(footer).to_bytes(4, "little") + b"PAR1")
