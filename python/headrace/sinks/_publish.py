"""Putting a finished file in place, with the outcome that writing it there would have had."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _sync(path: Path) -> None:
    with _opened(path) as descriptor:
        os.fsync(descriptor)


def _attributes(path: Path) -> dict[str, bytes]:
    """Access lists are among them."""
    try:
        names = os.listxattr(path)
    except OSError:  # the file system has none
        return {}
    return {name: os.getxattr(path, name) for name in names}


def _copy_access(model: Path, file: Path) -> None:
    wanted, own, facts = _attributes(model), _attributes(file), model.stat()
    os.chown(file, facts.st_uid, facts.st_gid)
    for name in own.keys() - wanted.keys():
        os.removexattr(file, name)
    for name, value in wanted.items() - own.items():
        os.setxattr(file, name, value)
    file.chmod(facts.st_mode)


@contextlib.contextmanager
def _name_beside(destination: Path) -> Iterator[Path]:
    name = destination.with_name(f".headrace-{uuid.uuid4().hex}")
    try:
        yield name
    finally:
        with contextlib.suppress(OSError):
            name.unlink()


def _link(unnamed: Path, name: Path) -> None:
    with _opened(unnamed.parent) as descriptors:  # only then does Python follow the link to the file
        os.link(unnamed.name, name, src_dir_fd=descriptors)


def _move(file: Path, destination: Path, is_unnamed: bool) -> None:
    with _name_beside(destination) as spare:
        if destination.exists():
            _copy_access(destination, file)
        elif is_unnamed:  # it was made there, and so has the access that the folder gives
            return _link(file, destination)
        else:
            spare.touch()
            _copy_access(spare, file)
        if is_unnamed:
            _link(file, spare)
        (spare if is_unnamed else file).replace(destination)
    return None


def _can_be_replaced(destination: Path) -> bool:
    if not destination.exists():
        return True
    return destination.is_file() and destination.stat().st_nlink == 1 and os.access(destination, os.W_OK)


def publish(file: Path, destination: Path, syncs: bool, is_unnamed: bool = False) -> None:
    """An unnamed `file` is a descriptor's path. Where a move would change more than the bytes, they are copied."""
    destination = Path(os.path.realpath(destination))
    new_folders = [folder for folder in destination.parents if not folder.exists()]
    destination.parent.mkdir(parents=True, exist_ok=True)
    is_moved = False
    with contextlib.suppress(OSError):  # another owner, a mount point, or a file system that cannot
        if _can_be_replaced(destination):
            _move(file, destination, is_unnamed)
            is_moved = True
    if not is_moved:
        with file.open("rb") as source, destination.open("wb") as target:
            shutil.copyfileobj(source, target)
    if syncs:
        _sync(destination)
        for path in (destination, *new_folders):
            with contextlib.suppress(PermissionError):  # a folder may take files and yet not be readable
                _sync(path.parent)
