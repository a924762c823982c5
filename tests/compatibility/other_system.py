"""Runs toolcrib without what another system lacks: other_system.py darwin|win32 FOLDER

Only toolcrib's own imports are changed. Its dependencies choose their code for the real system.
"""

import builtins
import importlib
import json
import pkgutil
import sys

SYSTEM, FOLDER = sys.argv[1:]
LINUX_ONLY = """O_PATH O_TMPFILE O_NOATIME memfd_create pidfd_open eventfd pipe2 sched_getaffinity
    fdatasync posix_fadvise unshare setns epoll SO_PEERCRED SIGRTMIN SIGPWR"""
POSIX_ONLY = """O_NOFOLLOW O_DIRECTORY O_NONBLOCK O_NOCTTY O_CLOEXEC fork register_at_fork killpg
    setsid getuid geteuid uname nice WNOHANG AF_UNIX poll SIGHUP SIGKILL SIGCHLD SIGPIPE
    pthread_sigmask fcntl grp pty pwd resource termios tty uvloop"""
LACKING = {*LINUX_ONLY.split(), *(POSIX_ONLY.split() if SYSTEM == "win32" else ())}
CHANGED = {"sys.platform": SYSTEM} | (
    {"os.name": "nt", "os.supports_dir_fd": set()} if SYSTEM == "win32" else {}
)
real_import = builtins.__import__


class Reduced:
    def __init__(self, module):
        object.__setattr__(self, "_module", module)

    def __getattr__(self, name):
        if name in LACKING:
            raise AttributeError(f"{SYSTEM} has no {self._module.__name__}.{name}")
        return CHANGED.get(f"{self._module.__name__}.{name}", getattr(self._module, name))

    def __setattr__(self, name, value):
        setattr(self._module, name, value)


def import_elsewhere(name, importer=None, *rest, **options):
    is_ours = (importer or {}).get("__name__", "").startswith("toolcrib.")
    if is_ours and name in LACKING:
        raise ModuleNotFoundError(f"{SYSTEM} has no {name}", name=name)
    module = real_import(name, importer, *rest, **options)
    is_reduced = is_ours and name in ("os", "select", "signal", "socket", "sys")
    return Reduced(module) if is_reduced else module


def import_all(package, passed_over):
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if not found.name.endswith(passed_over):
            module = importlib.import_module(found.name)
            if found.ispkg:
                import_all(module, passed_over)


builtins.__import__ = import_elsewhere
toolcrib = importlib.import_module("toolcrib")
# The adapters are left out for their frameworks' import time.
import_all(toolcrib, ("__main__", "adapters"))
with toolcrib.Runtime.open(FOLDER) as runtime:
    names = [tool["name"] for tool in runtime.describe()]
    print(json.dumps({name: runtime.call_sync(name).to_dict() for name in names}))
