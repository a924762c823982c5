"""TextEncoder and TextDecoder. Bytes travel as base64."""

from toolcrib.core.limits import KIB
from toolcrib.sandbox.javascript.helpers import charsets
from toolcrib.sandbox.javascript.helpers.arguments import base64_of, bytes_of, text_of
from toolcrib.sandbox.javascript.session import ScriptError, Session

_CHUNK = 64 * KIB


def encode(_session: Session, text: object) -> str:
    return base64_of(text_of(text).encode())


def encoding(_session: Session, label: object) -> str:
    wanted = text_of(label).strip("\t\n\f\r ").lower()
    if wanted not in charsets.NAMES:
        known = ", ".join(dict.fromkeys(charsets.NAMES.values()))
        raise ScriptError(
            "RangeError", f"TextDecoder does not support {wanted[:40]!r}; use {known}."
        )
    return charsets.NAMES[wanted]


def decode(session: Session, data: object, name: str, fatal: object) -> str:
    return _decode(session, bytes_of(data), name, bool(fatal), final=True)[0]


def decode_part(session: Session, data: object, name: str, fatal: object) -> tuple[str, int]:
    """The text so far, and how many bytes at the end belong to an unfinished character."""
    return _decode(session, bytes_of(data), name, bool(fatal), final=False)


def _decode(session: Session, data: bytes, name: str, fatal: bool, final: bool) -> tuple[str, int]:
    pieces = []
    left = b""
    for start in range(0, len(data), _CHUNK):
        session.check()
        chunk = left + data[start : start + _CHUNK]
        try:
            text, used = charsets.decode(name, chunk, fatal, final and start + _CHUNK >= len(data))
        except UnicodeDecodeError:
            raise ScriptError("TypeError", f"The data is not valid {name}.") from None
        pieces.append(text)
        left = chunk[used:]
    return "".join(pieces), len(left)


OPERATIONS = {"encode": encode, "encoding": encoding, "decode": decode, "decodePart": decode_part}
