"""Chooses the level of confinement, by trying what this machine offers."""

import os
import sys
from dataclasses import dataclass

from toolcrib.core.process import Confinement

_NEVER_COVERED = (
    "the sensitive-file list, inside the folders that it sees",
    "which hosts it reaches, once it has process_network",
    "its use of memory, processor time and disk space",
)
_DETACHED = "ending processes that detach themselves"
UNCONFINED = Confinement(
    "none",
    (
        "files, the network and other processes: it has all of the server's rights",
        *([] if sys.platform == "linux" else [_DETACHED]),
    ),
)


@dataclass(frozen=True, slots=True)
class Choice:
    confinement: Confinement
    passed_over: str = ""
    """Why no better level is in force."""
    fault: str | None = None
    """Why no process can run at all."""


def choose(setting: str) -> Choice:
    """`setting` is `policy.confinement`. The first use blocks for a probe."""
    if os.name != "posix":
        return Choice(UNCONFINED, fault="Processes run on Linux and macOS only.")
    if setting == "none":
        return Choice(UNCONFINED, 'confinement is "none" under [policy]')
    faults: list[str] = []
    for level in ("bubblewrap", "landlock") if setting == "auto" else (setting,):
        found = _offered(level)
        if isinstance(found, Confinement):
            return Choice(found, "; ".join(faults))
        faults.append(found)
    why = "; ".join(dict.fromkeys(faults))
    if setting == "auto":
        return Choice(UNCONFINED, why)
    fault = f'confinement is "{setting}" under [policy], but {why}. Provide it, or set "auto".'
    return Choice(Confinement(setting), fault=fault)


def _offered(level: str) -> Confinement | str:
    if sys.platform != "linux":
        return "only Linux offers confinement"
    from toolcrib.sandbox.process import bubblewrap, landlock

    if level == "bubblewrap":
        return bubblewrap.fault() or Confinement(level, (*_NEVER_COVERED, *bubblewrap.NOT_COVERED))
    return landlock.fault() or Confinement(level, (*_NEVER_COVERED, *landlock.not_covered()))
