"""Which locales format dates and numbers, and where their data comes from."""

import tomllib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toolcrib.sandbox.javascript.helpers.intl.options import unsupported
from toolcrib.sandbox.javascript.session import Session

if TYPE_CHECKING:
    from babel import Locale

_TABLES = tomllib.loads(Path(__file__).with_name("locales.toml").read_text("utf-8"))

# A bare language means the first locale listed for it.
_TAGS = {
    **{locale.partition("-")[0]: locale for locale in reversed(_TABLES)},
    **{locale: locale for locale in _TABLES},
    **dict.fromkeys(["zh-Hans", "zh-Hans-CN"], "zh-CN"),
    **dict.fromkeys(["zh-Hant", "zh-Hant-TW"], "zh-TW"),
}


def find_locale(tag: str) -> str:
    if tag not in _TAGS:
        raise unsupported(f"The locale {tag[:40]!r}", f"Use one of {', '.join(sorted(_TABLES))}.")
    return _TAGS[tag]


@cache
def supplement(locale: str) -> dict[str, Any]:
    """The locale's table in locales.toml."""
    table: dict[str, Any] = _TABLES[locale]
    return _merged(supplement(table["like"]), table) if "like" in table else table


@cache
def cldr(locale: str) -> "Locale":
    from babel import Locale  # takes about 0.1 s, which the commonest formats avoid

    return Locale.parse(locale, sep="-")


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }


def tags(_session: Session) -> list[str]:
    return list(_TAGS)


OPERATIONS = {"tags": tags}
