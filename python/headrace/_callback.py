"""Python functions that the core calls on a query's own thread, where Ctrl-C can strike."""

import ctypes
from collections.abc import Callable, Generator
from typing import Any

_Prototype = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p)


def _serve(function: Callable[[int], object], failures: list[BaseException]) -> Generator[bool, int, None]:
    answer = False
    while True:
        try:
            while True:
                answer = bool(function((yield answer)))
        except GeneratorExit:
            return
        except BaseException as failure:
            failures.append(failure)
            answer = False


class Callback:
    """A C function of one pointer. If `function` raises, it gives false and adds the exception to `failures`.

    Python runs a pending signal's handler on entering a function, before any `try` in it, and ctypes would print and
    drop the exception. A generator is entered where it left off, inside its `try`.
    """

    def __init__(self, function: Callable[[int], object], failures: list[BaseException]) -> None:
        server: Any = _serve(function, failures)
        next(server)
        self._pointer = _Prototype(server.send)
        self.address = ctypes.c_void_p.from_buffer(self._pointer).value
