"""Progress on standard error: a bar on a terminal, and in a pipe a line that grows with each step."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn


def say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


@contextmanager
def steps(title: str, count: int) -> Iterator[Callable[[str], None]]:
    """Gives a function to call with a few words on each step that ends."""
    if not sys.stderr.isatty():
        say(f"{title}:", end="")
        try:
            yield lambda text: say(f" {text}", end="")
        finally:
            say("")
        return
    columns = TextColumn(title, markup=False), BarColumn(), MofNCompleteColumn()
    # No refreshing thread: it would compete with the engine that is being timed.
    with Progress(
        *columns, TextColumn("{task.description}", markup=False), console=Console(stderr=True), auto_refresh=False
    ) as progress:
        task = progress.add_task("", total=count)
        yield lambda text: progress.update(task, advance=1, description=text, refresh=True)
