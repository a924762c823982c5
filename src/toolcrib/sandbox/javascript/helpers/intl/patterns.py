"""Finds a locale's date pattern for a set of fields, by the skeleton matching of UTS #35.

A pattern such as `MMM d, y` has one run of letters for each field, and quotes literal letters.
A skeleton such as `yMMMd` has the runs alone.
"""

import re
from functools import cache
from typing import NamedTuple

from toolcrib.sandbox.javascript.helpers.intl.locales import cldr, supplement
from toolcrib.sandbox.javascript.helpers.intl.options import unsupported

STYLES = ("full", "long", "medium", "short")
TOKEN = re.compile(r"'[^']*'|([A-Za-z])\1*|[^A-Za-z']+")

_DATE_LETTERS = {"era": "G", "year": "y", "month": "ML", "weekday": "Ec", "day": "d"}
_TIME_LETTERS = {
    "dayPeriod": "aB",
    "hour": "hHKk",
    "minute": "m",
    "second": "s",
    "fractionalSecond": "S",
    "timeZoneName": "zvO",
}
FIELD_OF = {
    letter: field
    for field, letters in (_DATE_LETTERS | _TIME_LETTERS).items()
    for letter in letters
}

# ICU's distances: a missing field outweighs any other difference, then digits against text, then
# another letter for the same field, then width.
_MISSING = 0x1000
_DIGITS = 0x100
_LETTER_DISTANCE = {"L": 16, "c": 32, "B": 48, "K": 16, "H": 160, "k": 176, "v": 32, "O": 16}

Fields = dict[str, str]
"""The run of letters for each field."""


class _Candidate(NamedTuple):
    fields: Fields
    pattern: str
    keeps_widths: bool


def fields_of(pattern: str) -> Fields:
    runs = [token[0] for token in TOKEN.finditer(pattern) if token[1]]
    return {FIELD_OF.get(run[0], run[0]): run for run in runs}


def is_numeric(run: str) -> bool:
    return run[0] in "ydhHKkmsS" or (run[0] in "ML" and len(run) < 3)


def style_pattern(locale: str, kind: str, style: str) -> str:
    """The pattern for a `dateStyle` or a `timeStyle`; `kind` is "date" or "time"."""
    if styles := supplement(locale).get("styles"):
        return str(styles[kind][style])
    return str(getattr(cldr(locale), f"{kind}_formats")[style].pattern)


def join(locale: str, date: str, time: str, style: str) -> str:
    if not (date and time):
        return date or time
    glue = supplement(locale).get("at", {}).get(style) or cldr(locale).datetime_formats[style]
    return str(glue).format(time, date)


def best_pattern(locale: str, skeleton: str) -> str:
    wanted = _with_period(fields_of(skeleton))
    if "minute" in wanted and "fractionalSecond" in wanted:
        wanted.setdefault("second", "s")
    pattern, missing = _closest(locale, wanted)
    if not missing:
        return pattern
    date = {field: run for field, run in wanted.items() if field in _DATE_LETTERS}
    time = {field: run for field, run in wanted.items() if field in _TIME_LETTERS}
    month = len(date.get("month", ""))
    style = {3: "medium", 4: "full" if "weekday" in date else "long"}.get(month, "short")
    return join(locale, _completed(locale, date), _completed(locale, time), style)


def _completed(locale: str, wanted: Fields) -> str:
    """The closest pattern, with the fields added that patterns do not list."""
    if not wanted:
        return ""
    pattern, missing = _closest(locale, wanted)
    if "fractionalSecond" in missing and "s" in pattern:
        point = supplement(locale).get("decimal") or cldr(locale).number_symbols["latn"]["decimal"]
        fraction = point + missing.pop("fractionalSecond")
        pattern = TOKEN.sub(lambda run: run[0] + (fraction if run[1] == "s" else ""), pattern)
    if zone := missing.pop("timeZoneName", None):
        pattern = supplement(locale).get("append_zone", "{0} {1}").format(pattern, zone)
    if missing:
        asked = [field for field, run in wanted.items() if run != "a"]
        raise unsupported(
            f"A format with only {', '.join(asked)}",
            "Add the fields between them, or format each by itself.",
        )
    return pattern


def _closest(locale: str, wanted: Fields) -> tuple[str, Fields]:
    """The nearest pattern, in the wanted widths, and the fields that it lacks."""

    def distance(candidate: _Candidate) -> tuple[int, list[bool]]:
        offered = candidate.fields
        total = sum(
            abs(_position(run) - _position(offered[field])) if field in offered else _MISSING
            for field, run in wanted.items()
        )
        # In a tie, the pattern that lacks the later field wins.
        return total, [field in offered for field in reversed(_DATE_LETTERS | _TIME_LETTERS)]

    usable = [each for each in _candidates(locale) if each.fields.keys() <= wanted.keys()]
    best = min(usable, key=distance)
    pattern = TOKEN.sub(lambda run: _fit(run[0], wanted, best) if run[1] else run[0], best.pattern)
    return pattern, {field: run for field, run in wanted.items() if field not in best.fields}


def _position(run: str) -> int:
    letter = _LETTER_DISTANCE.get(run[0], 0)
    if is_numeric(run):
        return _DIGITS + letter + len(run)
    return -_DIGITS - letter - {4: 4, 5: 1}.get(len(run), 3)


def _fit(run: str, wanted: Fields, candidate: _Candidate) -> str:
    """Give one run of a pattern the wanted width, unless the locale chose its own."""
    field = FIELD_OF[run[0]]
    if field not in wanted or field in ("minute", "second"):
        return run
    asked, listed = wanted[field], candidate.fields.get(field, "")
    width = max(len(asked), 3) if field == "weekday" else len(asked)
    if candidate.keeps_widths and (len(listed) == width or is_numeric(run) != is_numeric(listed)):
        width = len(run)
    return (run[0] if field in ("hour", "month", "weekday") else asked[0]) * width


def _with_period(fields: Fields) -> Fields:
    """A 12-hour clock implies AM and PM, and a 24-hour clock has no periods."""
    if "hour" not in fields:
        return fields
    if fields["hour"][0] in "hK":
        return {"dayPeriod": "a"} | fields
    return {field: run for field, run in fields.items() if field != "dayPeriod"}


@cache
def _candidates(locale: str) -> list[_Candidate]:
    listed = supplement(locale).get("patterns", {})
    if "styles" not in supplement(locale):
        listed = {
            key: each.pattern for key, each in cldr(locale).datetime_skeletons.items()
        } | listed
    styles = [style_pattern(locale, kind, style) for kind in ("time", "date") for style in STYLES]
    # Of two styles that differ only in the widths of numbers, ICU offers the first.
    distinct = {_shape(pattern): pattern for pattern in reversed(styles)}
    sources = [(pattern, pattern, False) for pattern in [*"GyMEdaHmsSv", *distinct.values()]]
    sources += [(skeleton, pattern, True) for skeleton, pattern in sorted(listed.items())]
    found = {}
    for skeleton, pattern, keeps_widths in sources:
        fields = _with_period(fields_of(skeleton))
        # Intl cannot ask for weeks, quarters, ordinal days or years with an apostrophe.
        if set(fields_of(pattern)) <= set(FIELD_OF.values()) and not (
            keeps_widths and re.search("ddd|yy", skeleton)
        ):
            found[frozenset(fields.values())] = _Candidate(fields, pattern, keeps_widths)
    # ICU keeps the first of equals, going by the first letter of the skeleton.
    return sorted(found.values(), key=_first_letter)


def _shape(pattern: str) -> frozenset[str]:
    return frozenset(run[0] if is_numeric(run) else run for run in fields_of(pattern).values())


def _first_letter(candidate: _Candidate) -> str:
    return next(candidate.fields[name][0] for name in FIELD_OF.values() if name in candidate.fields)
