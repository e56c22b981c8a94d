"""Hands items from one thread to another, a few at a time."""

import collections
import itertools
import threading
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

_T = TypeVar("_T")
_CAPACITY = 2


class Channel(Generic[_T]):
    """The sender ends it with `finish`, and the receiver may give up with `abandon`."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._items: collections.deque[_T] = collections.deque()
        self._finished = self._abandoned = False
        self._failure: BaseException | None = None

    def send(self, item: _T) -> bool:
        """Waits for room. False if the receiver has given up."""
        with self._changed:
            self._changed.wait_for(lambda: self._abandoned or len(self._items) < _CAPACITY)
            if not self._abandoned:
                self._items.append(item)
                self._changed.notify_all()
            return not self._abandoned

    def finish(self, failure: BaseException | None = None) -> None:
        with self._changed:
            self._finished, self._failure = True, failure
            self._changed.notify_all()

    def send_all(self, items: Iterable[_T]) -> None:
        """Finishes too. A failure goes to the receiver, and is not raised here."""
        try:
            all(map(self.send, items))
        except BaseException as failure:  # a Polars panic is not an Exception
            self.finish(failure)
        else:
            self.finish()

    def receive(self, timeout: float | None = None) -> _T | None:
        """None if time ran out. Raises the sender's failure, or StopIteration at the end."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._items or self._finished, timeout):
                return None
            if self._failure or not self._items:
                raise self._failure or StopIteration
            self._changed.notify_all()
            return self._items.popleft()

    def __iter__(self) -> Iterator[_T]:
        return map(self.receive, itertools.repeat(None))  # type: ignore[arg-type]

    def abandon(self) -> None:
        with self._changed:
            self._abandoned = True
            self._items.clear()
            self._changed.notify_all()
