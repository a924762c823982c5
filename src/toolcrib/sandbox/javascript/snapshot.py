"""Rewrites a WebAssembly module so that its instances start from a given memory."""

from collections.abc import Iterator

_PAGE_BYTES = 65_536
_HEADER_BYTES = 8
_MEMORY_SECTION, _DATA_SECTION = 5, 11
_I32_CONST, _END = b"\x41", b"\x0b"


def with_memory(module: bytes, memory: bytes, skip: int) -> bytes:
    """Return `module` with `memory`, less its first `skip` bytes, as its only data segment.

    The module must have one unbounded memory, only active data segments, and globals that are
    back at their first values. The pinned guest does.
    """
    image = memory[skip:].rstrip(b"\0")
    offset = _I32_CONST + _leb128(skip, signed=True) + _END
    replacements = {
        _MEMORY_SECTION: b"\x01\x00" + _leb128(len(memory) // _PAGE_BYTES),
        _DATA_SECTION: b"\x01\x00" + offset + _leb128(len(image)) + image,
    }
    parts = [module[:_HEADER_BYTES]]
    for section, original in _sections(module):
        body = replacements.get(section, original)
        parts += [bytes([section]), _leb128(len(body)), body]
    return b"".join(parts)


def _sections(module: bytes) -> Iterator[tuple[int, bytes]]:
    position = _HEADER_BYTES
    while position < len(module):
        section = module[position]
        size = shift = 0
        while True:
            position += 1
            size |= (module[position] & 0x7F) << shift
            shift += 7
            if module[position] < 0x80:
                break
        yield section, module[position + 1 : position + 1 + size]
        position += 1 + size


def _leb128(value: int, *, signed: bool = False) -> bytes:
    encoded = bytearray()
    while value >= (0x40 if signed else 0x80):
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
