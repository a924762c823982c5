"""Reads a text file however an editor saved it, and writes it back the same way."""

import codecs
import contextlib
import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class UnreadableError(Exception):
    """A file cannot be read at all."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True, slots=True)
class TextFile:
    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def newline(self) -> str:
        if "\r\n" in self.text:
            return "\r\n"
        return "\r" if "\r" in self.text and "\n" not in self.text else "\n"

    @property
    def unix_text(self) -> str:
        return self.text.replace("\r\n", "\n").replace("\r", "\n")

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


def read_text(path: Path, max_bytes: int, key: str | None = "max_document_bytes") -> TextFile:
    """`key` is the setting that `max_bytes` came from, if there is one."""
    return decode(_read_bytes(path, max_bytes, key))


def read_python(path: Path, max_bytes: int = sys.maxsize) -> str | bytes:
    """Source to compile. The compiler itself reads all but UTF-16 and UTF-32, by a coding line."""
    data = _read_bytes(path, max_bytes, "max_document_bytes")
    return data if _encoding_of(data)[1] == "utf-8" else decode(data).unix_text


def _read_bytes(path: Path, max_bytes: int, key: str | None) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise UnreadableError("It is not a regular file.")
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > max_bytes
            data = b"" if too_large else file.read()
    except OSError as error:
        raise UnreadableError(f"It cannot be read: {error.strerror}.") from None
    if too_large:
        fix = f" Split it, or raise {key}." if key else ""
        raise UnreadableError(f"It is larger than {max_bytes:,} bytes.{fix}")
    return data


def decode(data: bytes) -> TextFile:
    mark, encoding = _encoding_of(data)
    try:
        return TextFile(data[len(mark) :].decode(encoding), encoding, mark)
    except UnicodeDecodeError as error:
        raise UnreadableError(
            f"The byte 0x{error.object[error.start]:02X} is not {encoding.upper()} text. "
            "Save the file as UTF-8.",
            TextFile(error.object[: error.start].decode(encoding)).unix_text.count("\n") + 1,
        ) from None


def _encoding_of(data: bytes) -> tuple[bytes, str]:
    """Its byte order mark, if it has one, and its encoding."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return mark, encoding
    # Every format that we read starts with an ASCII character.
    if data[1:2] == b"\0":
        return b"", "utf-16-le"
    return b"", "utf-16-be" if data[:1] == b"\0" else "utf-8"


def write_atomically(path: Path, data: bytes) -> None:
    """A reader, or a crash, finds either the old content or the new."""
    target = path.resolve()  # a link stays a link
    staged = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        with staged.open("xb") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(target, staged)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        staged.replace(target)
    finally:
        staged.unlink(missing_ok=True)


@contextlib.contextmanager
def naming_paste_damage(file: TextFile) -> Iterator[None]:
    """A parser's own words for what copying from a page leaves behind do not help."""
    try:
        yield
    except UnreadableError as error:
        at = max((error.line or 1) - 1, 0)
        lines = file.unix_text.split("\n", at + 1)
        near = "".join(lines[max(at - 1, 0) : at + 1])
        if file.text.lstrip().startswith("```"):
            raise UnreadableError("It is wrapped in a Markdown fence. Remove that.", 1) from None
        if "\u00a0" in near:
            hint = "There is a no-break space (U+00A0) on or before this line; retype it."
            raise UnreadableError(f"{error} {hint}", error.line) from None
        raise
