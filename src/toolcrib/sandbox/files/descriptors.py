"""Opens a path that was checked, and nothing else.

The path has no links in it. Walking it one name at a time, without following any, means that a
link swapped in after the check makes the open fail. Where the system cannot open relative to a
folder, as on Windows, the path is used as it is and that race remains.
"""

import contextlib
import errno
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

IS_RACE_FREE = os.open in os.supports_dir_fd and hasattr(os, "O_NOFOLLOW")

_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_FOLDER = getattr(os, "O_DIRECTORY", 0) | _NO_FOLLOW
_PASS_THROUGH = getattr(os, "O_PATH", os.O_RDONLY) | _FOLDER
# Without O_NONBLOCK, a pipe swapped in would hold the thread for ever.
_FILE = (
    _NO_FOLLOW
    | getattr(os, "O_NONBLOCK", 0)
    | getattr(os, "O_NOCTTY", 0)
    | getattr(os, "O_BINARY", 0)
)


class SpecialFileError(OSError):
    """A device, pipe or socket."""


class LinkError(OSError):
    """A link stands where none was expected."""


class Folder:
    def __init__(self, path: Path, descriptor: int | None) -> None:
        self._path = path
        self._descriptor = descriptor

    def status(self, name: str) -> os.stat_result | None:
        try:
            return os.stat(self._name(name), dir_fd=self._descriptor, follow_symlinks=False)
        except FileNotFoundError:
            return None

    def names(self) -> list[str]:
        if self._descriptor is None:
            return sorted(entry.name for entry in self._path.iterdir())
        readable = os.open(".", os.O_RDONLY | _FOLDER, dir_fd=self._descriptor)
        try:
            return sorted(os.listdir(readable))  # noqa: PTH208
        finally:
            os.close(readable)

    def open(self, name: str, flags: int) -> BinaryIO:
        if status := self.status(name):
            require_regular(status)  # merely opening a device can act on it
        descriptor = os.open(self._name(name), flags | _FILE, 0o666, dir_fd=self._descriptor)
        try:
            require_regular(os.fstat(descriptor))
        except OSError:
            os.close(descriptor)
            raise
        return os.fdopen(descriptor, "rb" if flags == os.O_RDONLY else "wb")

    def replace(self, name: str, chunks: Iterable[bytes]) -> None:
        """A reader, or a crash, finds either the old content or the new."""
        if old := self.status(name):
            require_regular(old)
        staged = f".toolcrib-{secrets.token_hex(8)}.tmp"
        try:
            with self.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as file:
                if old and hasattr(os, "fchmod"):
                    os.fchmod(file.fileno(), old.st_mode & 0o777)
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            self.rename(staged, self, name)
        except BaseException:
            with contextlib.suppress(OSError):
                self.remove(staged)
            raise

    def append(self, name: str, content: bytes) -> None:
        """One write at the end, so that appends from several processes never mix."""
        with self.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND) as file:
            written = os.write(file.fileno(), content)
            if written < len(content):
                os.ftruncate(file.fileno(), os.fstat(file.fileno()).st_size - written)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.fsync(file.fileno())

    def rename(self, name: str, to: "Folder", new_name: str) -> None:
        os.replace(
            self._name(name),
            to._name(new_name),
            src_dir_fd=self._descriptor,
            dst_dir_fd=to._descriptor,
        )

    def remove(self, name: str, *, is_folder: bool = False) -> None:
        (os.rmdir if is_folder else os.unlink)(self._name(name), dir_fd=self._descriptor)

    def _name(self, name: str) -> str:
        return str(self._path / name) if self._descriptor is None else name or "."


@contextlib.contextmanager
def open_folder(path: Path, *, create: bool = False) -> Iterator[Folder]:
    if not IS_RACE_FREE:
        if create:
            path.mkdir(parents=True, exist_ok=True)
        yield Folder(path, None)
        return
    descriptor = os.open(path.anchor, _PASS_THROUGH)
    try:
        for name in path.parts[1:]:
            parent, descriptor = descriptor, _enter(descriptor, name, create)
            os.close(parent)
        yield Folder(path, descriptor)
    finally:
        os.close(descriptor)


def _enter(parent: int, name: str, create: bool) -> int:
    try:
        return os.open(name, _PASS_THROUGH, dir_fd=parent)
    except FileNotFoundError:
        if not create:
            raise
    except OSError:
        if stat.S_ISLNK(os.lstat(name, dir_fd=parent).st_mode):
            raise LinkError from None
        raise
    with contextlib.suppress(FileExistsError):
        os.mkdir(name, dir_fd=parent)
    return _enter(parent, name, create=False)


def require_regular(status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(errno.EISDIR, "It is a directory")
    if stat.S_ISLNK(status.st_mode):
        raise LinkError
    if not stat.S_ISREG(status.st_mode):
        raise SpecialFileError
