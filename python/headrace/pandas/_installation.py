"""Patching pandas, restoring it, and forking."""

import os

from headrace.pandas import (
    _dispatch,
    _files,
    _hooks,
    _methods,
    _mirrors,
    _patches,
    _queue,
    _text_mirrors,
    _tripwire,
    _withheld,
)
from headrace.pandas._session import NEVER, session

__all__ = ["_files", "_methods", "install", "uninstall"]  # importing handlers registers them


def install() -> None:
    _withheld.install()
    _hooks.install()
    _dispatch.install()


def uninstall() -> None:
    min_rows, session.min_rows = session.min_rows, NEVER  # so that no more results are withheld
    try:
        _withheld.complete_all()
    except BaseException:
        session.min_rows = min_rows
        raise
    _patches.undo_all()
    _queue.stop()
    _mirrors.drop_all()
    _tripwire.forget_all()
    _text_mirrors.forget_all()
    session.stop()


# A child cannot use the device, so it gets every result on the host and runs plain pandas.
os.register_at_fork(before=_withheld.complete_all, after_in_child=session.forget_parent)
