"""`Intl.DateTimeFormat` and the `toLocale…String` methods of `Date`."""

from datetime import datetime
from functools import lru_cache

from toolcrib.sandbox.javascript.helpers.intl import date_options, zones
from toolcrib.sandbox.javascript.helpers.intl.locales import cldr, find_locale, supplement
from toolcrib.sandbox.javascript.helpers.intl.options import Options
from toolcrib.sandbox.javascript.helpers.intl.patterns import FIELD_OF, TOKEN, is_numeric
from toolcrib.sandbox.javascript.session import ScriptError, Session

_LAST_TIME = 8.64e15
_WIDTHS = {4: "wide", 5: "narrow", 6: "short"}


class _Format:
    def __init__(self, options: Options) -> None:
        tag = options.text("locale")
        self._locale = find_locale(tag)
        self._zone = zones.find_zone(options.text("timeZone", "UTC"))
        self.resolved: dict[str, object] = {
            "locale": tag,
            "calendar": options.choice("calendar", ["gregory"], "gregory"),
            "numberingSystem": options.choice("numberingSystem", ["latn"], "latn"),
            "timeZone": self._zone.name,
        }
        options.choice("formatMatcher", ["best fit", "basic"])
        pattern = date_options.pattern_for(self._locale, options, options.text("caller"))
        self.resolved |= date_options.options_of(pattern, options)
        self._tokens: list[tuple[str, str]] = []
        for token in TOKEN.finditer(pattern):
            if token[1]:
                self._tokens.append((FIELD_OF[token[1]], token[0]))
                continue
            before = self._tokens.pop()[1] if self._tokens and self._tokens[-1][0] == "" else ""
            self._tokens.append(("", before + (token[0].strip("'") or "'")))

    def parts(self, milliseconds: float) -> list[tuple[str, str]]:
        if not abs(milliseconds) <= _LAST_TIME:
            raise ScriptError("RangeError", "Invalid time value")
        time = zones.local_time(self._zone, int(milliseconds))
        # CLDR's narrow space before AM and PM breaks parsers, so V8 prints a plain one too.
        return [
            (field or "literal", (self._text(run, time) if field else run).replace("\u202f", " "))
            for field, run in self._tokens
        ]

    def _text(self, run: str, time: zones.LocalTime) -> str:
        if is_numeric(run):
            return _digits(run, time)
        clock, letter = time.clock, run[0]
        if letter in "zO":
            return zones.zone_name(self._locale, self._zone, clock, run)
        width = _WIDTHS.get(len(run), "abbreviated")
        own = supplement(self._locale) if width == "abbreviated" else {}
        if letter == "a" and "periods" in own:
            return str(own["periods"][clock.hour >= 12])
        if letter in "Ec" and "weekdays" in own:
            return str(own["weekdays"][clock.weekday()])
        data = cldr(self._locale)
        context = "stand-alone" if letter in "Lc" else "format"
        if letter in "ML":
            return str(data.months[context][width][clock.month])
        if letter in "Ec":
            return str(data.days[context][width][clock.weekday()])
        if letter == "G":
            eras = supplement(self._locale).get("eras", {}).get(width) or data.eras[width]
            return str(eras[int(time.year > 0)])
        periods = data.day_periods[context]
        names = {**periods["abbreviated"], **periods[width]}
        period = self._period(clock) if letter == "B" else ""
        return str(names.get(period) or names["am" if clock.hour < 12 else "pm"])

    def _period(self, clock: datetime) -> str:
        """The locale's part of the day. ICU never says midnight, which belongs to two days."""
        rules = cldr(self._locale).day_period_rules[None]
        shown = [
            getattr(clock, field) for field, _ in self._tokens if field in ("minute", "second")
        ]
        if "noon" in rules and clock.hour == 12 and not any(shown):
            return "noon"
        for name, spans in rules.items():
            for span in (span for span in spans if "from" in span):
                start, end = span["from"] // 3600, span["before"] // 3600
                if (clock.hour - start) % 24 < (end - start) % 24:
                    return str(name)
        return ""


def _digits(run: str, time: zones.LocalTime) -> str:
    clock = time.clock
    if run[0] == "S":
        return f"{clock.microsecond:06}"[: len(run)]
    if run[0] == "y":
        year = time.year if time.year > 0 else 1 - time.year  # the year 0 is 1 BC
        return f"{year % 100:02}" if len(run) == 2 else str(year)
    hours = {"K": clock.hour % 12, "h": clock.hour % 12 or 12, "k": clock.hour or 24}
    return str(hours.get(run[0], getattr(clock, FIELD_OF[run[0]]))).zfill(len(run))


@lru_cache(maxsize=256)
def _format(options: str) -> _Format:
    return _Format(Options(options))


def resolve(_session: Session, options: str) -> dict[str, object]:
    return _format(options).resolved


def parts(_session: Session, options: str, milliseconds: str) -> list[tuple[str, str]]:
    return _format(options).parts(float(milliseconds))


def text(session: Session, options: str, milliseconds: str) -> str:
    return "".join(value for _, value in parts(session, options, milliseconds))


OPERATIONS = {"resolve": resolve, "parts": parts, "text": text}
