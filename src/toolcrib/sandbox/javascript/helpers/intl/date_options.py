"""Turns the options of `Intl.DateTimeFormat` into a pattern, and a pattern back into options."""

from toolcrib.sandbox.javascript.helpers.intl import patterns
from toolcrib.sandbox.javascript.helpers.intl.options import Options
from toolcrib.sandbox.javascript.session import ScriptError

_HOUR_LETTERS = {"h11": "K", "h12": "h", "h23": "H", "h24": "k"}


def _numbers(letter: str) -> dict[str, str]:
    return {"numeric": letter, "2-digit": letter * 2}


def _words(letter: str, short: int) -> dict[str, str]:
    return {"short": letter * short, "long": letter * 4, "narrow": letter * 5}


# The run of pattern letters for each value of each option.
_COMPONENTS = {
    "weekday": _words("E", 1),
    "era": _words("G", 3),
    "year": _numbers("y"),
    "month": _numbers("M") | _words("M", 3),
    "day": _numbers("d"),
    "dayPeriod": _words("B", 1),
    "hour": _numbers("j"),  # stands for the hour cycle's letter
    "minute": _numbers("m"),
    "second": _numbers("s"),
    "timeZoneName": {"short": "z", "long": "zzzz", "shortOffset": "O", "longOffset": "OOOO"},
}
_DATE = {"weekday", "year", "month", "day"}
_TIME = {"dayPeriod", "hour", "minute", "second", "fractionalSecondDigits"}

# For each caller: the options that turn the default fields off, and those fields.
_DEFAULTS = {
    "DateTimeFormat": (_DATE | _TIME, "yMd"),
    "toLocaleString": (_DATE | _TIME, "yMdjms"),
    "toLocaleDateString": (_DATE, "yMd"),
    "toLocaleTimeString": (_TIME, "jms"),
}


def pattern_for(locale: str, options: Options, caller: str) -> str:
    hour = _hour_letter(locale, options)
    skeleton = "".join(
        runs[options.choice(name, runs)] for name, runs in _COMPONENTS.items() if name in options
    )
    if "fractionalSecondDigits" in options:
        skeleton += "S" * options.integer("fractionalSecondDigits", 1, 3, 1)
    if "dateStyle" in options or "timeStyle" in options:
        if skeleton:
            raise ScriptError("TypeError", "dateStyle and timeStyle cannot be mixed with fields.")
        pattern = _styled(locale, options, caller, hour)
    else:
        chosen, defaults = _DEFAULTS[caller]
        if not any(name in options for name in chosen):
            skeleton += defaults
        pattern = patterns.best_pattern(locale, skeleton.replace("j", hour))
    return patterns.TOKEN.sub(
        lambda run: hour * len(run[0]) if run[1] in _HOUR_LETTERS.values() else run[0], pattern
    )


def options_of(pattern: str, options: Options) -> dict[str, object]:
    """The part of `resolvedOptions()` that the pattern decides."""
    fields = patterns.fields_of(pattern)
    resolved: dict[str, object] = {}
    if hour := fields.get("hour"):
        cycle = next(name for name, letter in _HOUR_LETTERS.items() if letter == hour[0])
        resolved = {"hourCycle": cycle, "hour12": hour[0] in "hK"}
    if styles := [name for name in ("dateStyle", "timeStyle") if name in options]:
        return resolved | {name: options.text(name) for name in styles}
    for name, runs in _COMPONENTS.items():
        if name == "timeZoneName" and "fractionalSecond" in fields:
            resolved["fractionalSecondDigits"] = len(fields["fractionalSecond"])
        run = fields.get(name)
        if run is None or run[0] == "a":
            continue
        by_width = {len(letters): value for value, letters in runs.items()}
        width = by_width.get(len(run), "short")
        resolved[name] = options.text(name) if name == "timeZoneName" else width
    return resolved


def _hour_letter(locale: str, options: Options) -> str:
    cycle = options.choice("hourCycle", _HOUR_LETTERS)
    if "hour12" in options:
        twelve = "K" if locale == "ja-JP" else "h"  # Japan calls noon 0 PM
        return twelve if options.raw("hour12") else "H"
    usual = patterns.fields_of(patterns.style_pattern(locale, "time", "short"))["hour"][0]
    return _HOUR_LETTERS.get(cycle, usual)


def _styled(locale: str, options: Options, caller: str, hour: str) -> str:
    date_style = options.choice("dateStyle", patterns.STYLES)
    time_style = options.choice("timeStyle", patterns.STYLES)
    for method, name in (("toLocaleDateString", "timeStyle"), ("toLocaleTimeString", "dateStyle")):
        if caller == method and name in options:
            raise ScriptError("TypeError", f"{method} does not take {name}. Use toLocaleString.")
    date = date_style and patterns.style_pattern(locale, "date", date_style)
    time = time_style and patterns.style_pattern(locale, "time", time_style)
    pattern = patterns.join(locale, date, time, date_style)
    fields = patterns.fields_of(pattern)
    if not time or fields["hour"][0] == hour:
        return pattern
    fields.pop("dayPeriod", None)
    fields["hour"] = hour * len(fields["hour"])
    return patterns.best_pattern(locale, "".join(fields.values()))
