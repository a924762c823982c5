"""The parts of the machine that every confined process may read."""

import os
from pathlib import Path

PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

_PROGRAMS = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "nix/store")
# Not all of /etc: it also holds passwords, keys and other services' settings.
_SETTINGS = (
    *("ld.so.cache", "ld.so.conf", "ld.so.conf.d", "ld-musl-*", "alternatives", "os-release"),
    *("passwd", "group", "nsswitch.conf", "localtime", "timezone", "locale.alias"),
    *("hosts", "host.conf", "resolv.conf", "gai.conf", "services", "protocols"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf"),
    *("mime.types", "magic", "fonts", "terminfo", "gitconfig", "gitattributes"),
    *("python3*", "perl", "java*"),
)


def system_paths() -> list[Path]:
    settings = [
        path
        for name in _SETTINGS
        for path in (Path("/etc").glob(name) if "*" in name else [Path("/etc", name)])
    ]
    return [*(Path("/", name) for name in _PROGRAMS), *settings]


def home_folder() -> Path | None:
    """None for a service account whose home is the root or a folder of programs."""
    home = Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111
    return None if home.name in ("", "usr", "bin", "sbin") else home
