"""Time zones: finding one by name, the local time in it, and what a locale calls it."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from toolcrib.sandbox.javascript.helpers.intl.locales import cldr, supplement
from toolcrib.sandbox.javascript.helpers.intl.options import unsupported
from toolcrib.sandbox.javascript.session import ScriptError

_OFFSET = re.compile(r"([+-])([01][0-9]|2[0-3])(?::?([0-5][0-9]))?")
_UTC_NAMES = re.compile(r"(etc/)?(utc|uct|universal|zulu|gmt)|gmt[+-]?0")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CYCLE_MS = 146_097 * 86_400_000  # dates and weekdays repeat every 400 years


class Zone(NamedTuple):
    name: str
    rules: tzinfo


class LocalTime(NamedTuple):
    clock: datetime
    year: int
    """The true year, which may be beyond those that `clock` can hold."""


def find_zone(name: str) -> Zone:
    if _UTC_NAMES.fullmatch(name.lower()):
        return Zone("UTC", UTC)
    if match := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        sign = match[1] if offset else "+"
        rules = timezone(-offset if sign == "-" else offset)
        return Zone(f"{sign}{match[2]}:{match[3] or '00'}", rules)
    if not name.isascii() or name.lower() not in _names():
        raise ScriptError(
            "RangeError",
            f"Invalid time zone specified: {name[:60]}. "
            "Use an IANA name such as Asia/Seoul, or an offset such as +09:00.",
        )
    return _load(_names()[name.lower()])


def local_time(zone: Zone, milliseconds: int) -> LocalTime:
    # A zone has no changes before 1570 and only yearly ones after 2370, so whole cycles can go.
    cycles = milliseconds // _CYCLE_MS
    skipped = cycles - max(-2, min(cycles, 1))
    clock = (_EPOCH + timedelta(milliseconds=milliseconds - skipped * _CYCLE_MS)).astimezone(
        zone.rules
    )
    return LocalTime(clock, clock.year + 400 * skipped)


def zone_name(locale: str, zone: Zone, clock: datetime, run: str) -> str:
    """The text for a pattern's `z`, `zzzz`, `O` or `OOOO`."""
    long = len(run) == 4
    name = _specific_name(locale, zone, clock, "long" if long else "short") if "z" in run else None
    return name or _offset_name(locale, _offset(clock), long)


def _specific_name(locale: str, zone: Zone, clock: datetime, width: str) -> str | None:
    from babel.core import get_global

    if zone.name == "UTC" and width == "short":  # Babel has provisional names, such as TU
        return "UTC"
    data = cldr(locale)
    key = "Etc/UTC" if zone.name == "UTC" else get_global("zone_aliases").get(zone.name, zone.name)
    metazone = get_global("meta_zones").get(key, "")
    shared = data.meta_zones.get(metazone, {}).get(width, {})
    names: dict[str, Any] = {**shared, **data.time_zones.get(key, {}).get(width, {})}
    if not names or (clock < _EPOCH and zone.name != "UTC"):  # CLDR's names start in 1970
        return None
    next_year = datetime.now(UTC).year + 1
    today = _standard_offset(zone, next_year)
    standard = _metazone_offset(metazone, next_year) if metazone else today
    # Babel knows only the name that a zone has now, so the zone must have kept that time since.
    kept = {_standard_offset(zone, year) for year in range(max(clock.year, 1970), next_year)}
    if not kept <= {standard, today} or _offset(clock) < standard:
        raise unsupported(
            f"The name of {zone.name} before its standard time last changed",
            "Use timeZoneName: 'shortOffset' or 'longOffset'.",
        )
    name = names.get("standard" if _offset(clock) == standard else "daylight")
    return None if name == "∅∅∅" else name  # CLDR's mark for "no name in this locale"


@cache
def _metazone_offset(metazone: str, year: int) -> timedelta:
    """The standard time of the zones that share a name. Some keep summer time all year."""
    from babel.core import get_global

    members = [name for name, each in get_global("meta_zones").items() if each == metazone]
    return min(_standard_offset(_load(name), year) for name in members if name.lower() in _names())


def _standard_offset(zone: Zone, year: int) -> timedelta:
    # Not `dst()`, by which Ireland's winter is the saving time.
    return min(_offset(datetime(year, month, 1, tzinfo=zone.rules)) for month in (1, 7))


def _offset(clock: datetime) -> timedelta:
    return clock.utcoffset() or timedelta(0)


def _offset_name(locale: str, offset: timedelta, long: bool) -> str:
    form = supplement(locale).get("offsets", ["+HH:mm", "-HH:mm"])[offset < timedelta(0)]
    sign, separator = form[0], form[-3]
    hours, rest = divmod(abs(int(offset.total_seconds())), 3600)
    minutes, seconds = divmod(rest, 60)
    numbers = [f"{hours:02}" if long else str(hours), f"{minutes:02}", f"{seconds:02}"]
    shown = 3 if seconds else 2 if minutes or long else 1
    gmt = supplement(locale).get("gmt") or cldr(locale).zone_formats["gmt"]
    return str(gmt % (sign + separator.join(numbers[:shown])))


@cache
def _names() -> dict[str, str]:
    listed = files("tzdata").joinpath("zones").read_text("ascii").split()
    return {name.lower(): name for name in listed if name != "Factory"}


@cache
def _load(name: str) -> Zone:
    # The package's rules rather than the system's, so that every machine gives the same answer.
    with files("tzdata").joinpath(f"zoneinfo/{name}").open("rb") as file:
        return Zone(name, ZoneInfo.from_file(file, key=name))
