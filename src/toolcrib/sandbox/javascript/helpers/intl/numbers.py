"""`Intl.NumberFormat` and the `toLocaleString` methods of `Number` and `BigInt`."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from babel.numbers import get_currency_precision

from toolcrib.sandbox.javascript.helpers.intl.locales import cldr, find_locale, supplement
from toolcrib.sandbox.javascript.helpers.intl.options import Options, unsupported
from toolcrib.sandbox.javascript.helpers.intl.rounding import (
    EXACT,
    MOST_DIGITS,
    Rounding,
    magnitude,
)
from toolcrib.sandbox.javascript.session import ScriptError, Session

Parts = list[tuple[str, str]]

_NUMBER = re.compile(r"[#0][#0,.]*")
_AFFIX_TOKEN = re.compile(r"[#¤%-]|[^#¤%-]+")
_SIGN_DISPLAYS = ("auto", "always", "exceptZero", "negative", "never")


class _Format:
    def __init__(self, options: Options) -> None:
        tag = options.text("locale")
        locale = find_locale(tag)
        self._data = cldr(locale)
        self._symbols = dict(self._data.number_symbols["latn"])
        self._style = options.choice("style", ["decimal", "percent", "currency"], "decimal")
        self.resolved: dict[str, object] = {
            "locale": tag,
            "numberingSystem": options.choice("numberingSystem", ["latn"], "latn"),
            "style": self._style,
        }
        self._sign_display = options.choice("signDisplay", _SIGN_DISPLAYS, "auto")
        self._currency = ""
        if self._style == "currency":
            usual_digits = self._read_currency(options, locale)
        else:
            self._pattern = getattr(self._data, f"{self._style}_formats")[None]
            usual_digits = (0, 0) if self._style == "percent" else (0, 3)
        notation = options.choice("notation", ["standard", "compact"], "standard")
        width = options.choice("compactDisplay", ["short", "long"], "short")
        self._compact = width if notation == "compact" else ""
        if self._compact and self._style != "decimal":
            raise unsupported(
                f"Compact notation with style: {self._style!r}",
                "Format the number alone and add the symbol.",
            )
        self._rounding = Rounding.read(options, usual_digits, bool(self._compact))
        self._integer_digits = options.integer("minimumIntegerDigits", 1, 21, 1)
        grouping = _read_grouping(options, "min2" if self._compact else "auto")
        usual_grouping = 2 if self._compact else supplement(locale).get("min_grouping", 1)
        self._min_grouping = {"always": 1, "min2": 2, "auto": usual_grouping}.get(grouping)
        self.resolved |= {
            "minimumIntegerDigits": self._integer_digits,
            **self._rounding.limits(),
            "useGrouping": grouping or False,
            "notation": notation,
            **({"compactDisplay": width} if self._compact else {}),
            "signDisplay": self._sign_display,
            "roundingIncrement": 1,
            "roundingMode": self._rounding.mode,
            "roundingPriority": "morePrecision" if len(self._rounding.limits()) == 4 else "auto",
            "trailingZeroDisplay": options.text("trailingZeroDisplay", "auto"),
        }

    def _read_currency(self, options: Options, locale: str) -> tuple[int, int]:
        """Choose the symbol and the pattern, and give the currency's usual fraction digits."""
        if "currency" not in options:
            raise ScriptError("TypeError", "Currency code is required with currency style.")
        if not re.fullmatch("[A-Za-z]{3}", options.text("currency")):
            raise ScriptError("RangeError", "A currency code has three letters, such as USD.")
        code = options.text("currency").upper()
        display = options.choice("currencyDisplay", ["symbol", "code"], "symbol")
        signs = supplement(locale).get("currency_signs", ["standard", "accounting"])
        sign = options.choice("currencySign", signs, "standard")
        self._currency = code if display == "code" else self._data.currency_symbols.get(code, code)
        self._pattern = self._data.currency_formats[
            "standard" if self._sign_display == "never" else sign
        ]
        self.resolved |= {"currency": code, "currencyDisplay": display, "currencySign": sign}
        return (get_currency_precision(code),) * 2

    def parts(self, number: Decimal) -> Parts:
        if not number.is_finite():
            kind = "nan" if number.is_nan() else "infinity"
            return self._with_affixes(number, [(kind, self._symbols[kind])])
        if self._style == "percent":
            number = number.scaleb(2, EXACT)
        if self._compact:
            return self._with_affixes(*self._compacted(number))
        rounded = self._rounding.apply(number)
        return self._with_affixes(rounded, self._digits(rounded))

    def _digits(self, rounded: Decimal) -> Parts:
        whole, _, fraction = f"{rounded.copy_abs():f}".partition(".")
        whole = whole.zfill(self._integer_digits)
        parts = [("decimal", self._symbols["decimal"]), ("fraction", fraction)] if fraction else []
        size, later_size = self._pattern.grouping
        if self._min_grouping and len(whole) >= size + self._min_grouping:
            while len(whole) > size:
                parts[:0] = [("group", self._symbols["group"]), ("integer", whole[-size:])]
                whole, size = whole[:-size], later_size
        return [("integer", whole), *parts]

    def _compacted(self, number: Decimal) -> tuple[Decimal, Parts]:
        size = magnitude(number)
        # A second turn is for a number that rounds up to the next size, as 999,999 does.
        for power in (size, size + 1):
            pattern = self._compact_pattern(power, "other")
            shift = 0 if pattern == "0" else self._key(power) - pattern.count("0") + 1
            rounded = self._rounding.apply(number.scaleb(-shift, EXACT))
            if not rounded or magnitude(rounded) + shift <= power:
                break
        amount = rounded.copy_abs()
        pattern = self._compact_pattern(power, self._data.plural_form(amount))
        if amount == 1 and not rounded.is_signed():
            pattern = self._compact_pattern(power, "1", pattern)
        parts: Parts = []
        for piece in re.findall(r"0+|\s+(?=0)|(?<=0)\s+|[^0]*[^0\s]", pattern):
            if piece[0] == "0":
                parts += self._digits(rounded)
            else:
                parts.append(("literal" if piece.isspace() else "compact", piece.replace("'", "")))
        return rounded, parts

    def _key(self, power: int) -> int:
        """The power of ten whose pattern serves: the largest serves all above it."""
        return min(power, max(map(len, self._data.compact_decimal_formats["short"]["other"])) - 1)

    def _compact_pattern(self, power: int, plural: str, default: str = "") -> str:
        key = "1" + "0" * self._key(power)
        forms = self._data.compact_decimal_formats
        forms = forms.get(self._compact) or forms["short"]
        if found := forms.get(plural, {}).get(key):
            return str(found.pattern)
        return default or ("0" if plural == "other" else self._compact_pattern(power, "other"))

    def _with_affixes(self, number: Decimal, digits: Parts) -> Parts:
        sign = self._sign(number)
        positive, _, negative = self._pattern.pattern.partition(";")
        if sign == "plusSign" and "-" not in negative:
            negative = ""  # parentheses cannot show a plus
        pattern = (negative or f"-{positive}") if sign else positive
        pattern = _NUMBER.sub("#", pattern)
        # A symbol that ends in a letter is kept apart from the digits.
        if "¤#" in pattern and digits[0][0] == "integer" and _is_wordlike(self._currency[-1]):
            pattern = pattern.replace("¤#", "¤\xa0#")
        meanings = {
            "#": digits,
            "¤": [("currency", self._currency)],
            "%": [("percentSign", self._symbols["percentSign"])],
            "-": [(sign, self._symbols.get(sign, ""))],
        }
        tokens = _AFFIX_TOKEN.findall(pattern)
        return [part for token in tokens for part in meanings.get(token, [("literal", token)])]

    def _sign(self, number: Decimal) -> str:
        display = self._sign_display
        is_zero = number.is_nan() or number.is_zero()
        if display == "never" or (is_zero and display in ("exceptZero", "negative")):
            return ""
        if number.is_signed():
            return "minusSign"
        return "plusSign" if display in ("always", "exceptZero") else ""


def _is_wordlike(character: str) -> bool:
    return unicodedata.category(character)[0] not in "SZ"


def _read_grouping(options: Options, default: str) -> str:
    value = options.raw("useGrouping", default)
    if isinstance(value, bool):
        return "always" if value else ""
    if value in ("true", "false"):
        return default
    return options.choice("useGrouping", ["auto", "always", "min2"], default)


@lru_cache(maxsize=256)
def _format(options: str) -> _Format:
    return _Format(Options(options))


def resolve(_session: Session, options: str) -> dict[str, object]:
    return _format(options).resolved


def parts(_session: Session, options: str, digits: str) -> Parts:
    """`digits` is the shortest text that names the number, which is what ICU rounds."""
    if len(digits) > MOST_DIGITS or abs((number := Decimal(digits)).adjusted()) > MOST_DIGITS:
        raise unsupported(f"Formatting a number of over {MOST_DIGITS} digits", "Use toString().")
    return _format(options).parts(number)


def text(session: Session, options: str, digits: str) -> str:
    return "".join(value for _, value in parts(session, options, digits))


OPERATIONS = {"resolve": resolve, "parts": parts, "text": text}
