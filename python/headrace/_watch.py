"""Follows a running query, to stop it on Ctrl-C or when asked and to show its progress."""

import contextlib
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from headrace._callback import Callback
from headrace._native import Progress, Watcher

if TYPE_CHECKING:
    from headrace._progress import Bar

_SECONDS_BEFORE_BAR = 2.0
_SECONDS_BETWEEN_DRAWS = 0.2


class Watch:
    """For one call of an engine, which may run several plans. Any thread may cancel it."""

    def __init__(self, shows_progress: bool = False) -> None:
        self.cancelled = False
        self.times_exactly = False
        self._shows_progress = shows_progress
        self._started = time.monotonic()
        self._next_draw = self._started + _SECONDS_BEFORE_BAR
        self._bar: Bar | None = None

    def cancel(self) -> None:
        self.cancelled = True

    @contextlib.contextmanager
    def watcher(self) -> Iterator[Watcher]:
        """If a signal's handler raises inside the block, the core cancels the query and the block raises that."""
        failures: list[BaseException] = []
        callback = Callback(self._proceed, failures)
        try:
            yield Watcher(callback.address)
        finally:
            self._hide_progress()
            if failures:
                raise failures.pop(0) from None

    def _proceed(self, address: int) -> bool:
        if self._shows_progress and (now := time.monotonic()) >= self._next_draw:
            from headrace._progress import Bar

            progress = Progress.from_address(address)
            self._next_draw = now + _SECONDS_BETWEEN_DRAWS
            self._bar = self._bar or Bar()
            self._bar.draw(progress.rows_read, progress.rows_to_read, now - self._started)
        return not self.cancelled

    def _hide_progress(self) -> None:
        bar, self._bar = self._bar, None
        if bar:
            bar.close()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """The caller's own code may print, so the bar goes, and comes back only after another long wait."""
        self._hide_progress()
        yield
        self._next_draw = time.monotonic() + _SECONDS_BEFORE_BAR
