"""Owns an hr_builder. Expressions and plans are addresses, valid until the builder is closed or collected."""

import contextlib
import weakref
from collections.abc import Iterable, Iterator
from ctypes import c_char_p

from headrace._errors import OutOfMemoryError, UnsupportedError
from headrace._native import array, check, library


class Builder:
    def __init__(self) -> None:
        self._handle: int = library.hr_builder_new()
        if not self._handle:
            raise OutOfMemoryError("no memory for a plan")
        self.close = weakref.finalize(self, library.hr_builder_free, self._handle)
        self.close.atexit = False  # a background query may still be using it

    def make(self, function: str, *arguments: object) -> int:
        """Calls an hr_expr_* or hr_plan_* function. Types that the core does not accept decline the query."""
        made: int | None = getattr(library, function)(self._handle, *arguments)
        if made is None:
            check(library.hr_builder_status, self._handle, invalid=UnsupportedError)
            raise UnsupportedError(f"{function} gave no result")
        return made

    @contextlib.contextmanager
    def about(self, column: str | None) -> Iterator[None]:
        """The casts and parses that are made in the block name that column when they fail."""
        library.hr_builder_name_subject(self._handle, None if column is None else column.encode())
        try:
            yield
        finally:
            library.hr_builder_name_subject(self._handle, None)

    def name_columns(self, plan: int, names: Iterable[str]) -> None:
        encoded = array(c_char_p, [name.encode() for name in names])
        library.hr_plan_name_columns(self._handle, plan, encoded, len(encoded))

    @property
    def may_decline(self) -> bool:
        return bool(library.hr_builder_may_decline(self._handle))
