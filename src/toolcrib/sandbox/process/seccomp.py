"""A system call filter for the sockets that Landlock leaves open, such as UDP and Unix ones."""

import errno
import platform
import struct
import sys

# The architecture's audit number, then those of socket(2) and socketpair(2).
_MACHINES = {"x86_64": (0xC000003E, 41, 53), "aarch64": (0xC00000B7, 198, 199)}
_IO_URING_SETUP, _FIRST_X32_CALL = 425, 0x40000000
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_CALL, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EACCES
_INET, _INET6, _NETLINK, _STREAM, _SEQPACKET = 2, 10, 16, 1, 5


def is_supported() -> bool:
    return platform.machine() in _MACHINES and sys.maxsize > 2**32


def socket_filter(has_network: bool) -> bytes:
    if not is_supported():
        return b""
    architecture, socket, socketpair = _MACHINES[platform.machine()]
    families = (_INET, _INET6, _NETLINK) if has_network else ()
    sockets = [_step(_LOAD, _FIRST_ARGUMENT), *_allow_only(families)]
    # One of a pair of datagram sockets could still send to any address.
    pairs = [_step(_LOAD, _SECOND_ARGUMENT), _step(_AND, 0xF), *_allow_only((_STREAM, _SEQPACKET))]
    refuse = [_step(_RETURN, _REFUSE)]
    return b"".join(
        [
            _step(_LOAD, _ARCHITECTURE),
            _step(_IF_EQUAL, architecture, skip_if_true=1),
            *refuse,
            _step(_LOAD, _CALL),
            *_when(_IF_AT_LEAST, _FIRST_X32_CALL, refuse),
            *_when(_IF_EQUAL, _IO_URING_SETUP, refuse),  # it can make sockets too
            *_when(_IF_EQUAL, socket, sockets),
            *_when(_IF_EQUAL, socketpair, pairs),
            _step(_RETURN, _ALLOW),
        ]
    )


def _allow_only(values: tuple[int, ...]) -> list[bytes]:
    allow = [_step(_RETURN, _ALLOW)]
    tests = [step for value in values for step in _when(_IF_EQUAL, value, allow)]
    return [*tests, _step(_RETURN, _REFUSE)]


def _when(test: int, value: int, steps: list[bytes]) -> list[bytes]:
    return [_step(test, value, skip_if_false=len(steps)), *steps]


def _step(code: int, value: int, *, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, skip_if_true, skip_if_false, value)
