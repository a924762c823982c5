"""Turns the path that a tool gives into the one that is checked and the one that is opened."""

import contextlib
import os
import shutil
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from toolcrib.core.errors import CallError, Code
from toolcrib.core.settings import STATE_FOLDER

_LONGEST_PATH = 4096


@dataclass(frozen=True, slots=True)
class Places:
    root: Path
    folder: Path
    """Where relative paths start."""
    stand_in: Path | None = None
    """A copy of the workspace that takes its place, for a test."""

    def resolve(self, asked: str, *, follow_last: bool = True) -> Path:
        if not asked or "\0" in asked or len(asked) > _LONGEST_PATH:
            cause = "must not be empty, hold a NUL character or be longer than 4,096 characters"
            raise CallError(Code.TOOL_ERROR, "invalid_path", f"A path {cause}.")
        path = self.folder / asked
        if follow_last or path.name in ("", ".."):
            return self._follow(path)
        return self._follow(path.parent) / path.name

    def on_disk(self, path: Path) -> Path:
        if self.stand_in is not None and path.is_relative_to(self.root):
            return self.stand_in / path.relative_to(self.root)
        return path

    def shown(self, path: Path) -> str:
        inside = path.is_relative_to(self.folder)
        return path.relative_to(self.folder).as_posix() if inside else str(path)

    def _follow(self, path: Path) -> Path:
        resolved = Path(os.path.realpath(path))
        # After a loop of links, `realpath` leaves some unresolved. Opening then refuses them.
        return Path(os.path.normpath(resolved))


def base_folder(root: Path, base_path: str) -> Path:
    return Path(os.path.realpath(root / os.path.expanduser(base_path.replace("\0", ""))))  # noqa: PTH111


def copy_workspace(root: Path) -> tempfile.TemporaryDirectory[str]:
    """A copy of all that a tool could open there. Links are followed in the original."""
    holder = tempfile.TemporaryDirectory(prefix="toolcrib-test-", ignore_cleanup_errors=True)
    if root.is_dir():
        shutil.copytree(
            root,
            holder.name,
            symlinks=True,
            ignore=shutil.ignore_patterns(STATE_FOLDER),
            copy_function=_copy_if_regular,
            dirs_exist_ok=True,
        )
        Path(holder.name).chmod(0o700)  # `copytree` gave it the workspace's own mode
    return holder


def _copy_if_regular(source: str, target: str) -> None:
    if stat.S_ISREG(os.lstat(source).st_mode):
        with contextlib.suppress(PermissionError):
            shutil.copy2(source, target)
