"""Owns an hr_builder. Expressions and plans are addresses, valid until the builder is closed or collected."""

import weakref

from headrace._errors import OutOfMemoryError, UnsupportedError
from headrace._native import check, library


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
