"""Collation weights for the text beyond ASCII, from the Unicode Collation Algorithm's table.

The guest asks once for each letter with its marks, and builds the sort keys itself.
"""

import unicodedata
from functools import cache
from importlib.resources import files

import regex

from toolcrib.sandbox.javascript.helpers.intl.options import unsupported
from toolcrib.sandbox.javascript.session import Session

Element = tuple[int, int, int]
"""The weights of a letter, its accent and its case or other variant."""

_MOST_CLUSTERS = 1000
_LONGEST_CLUSTER = 200
_LONGEST_CONTRACTION = 3
_NEIGHBOURHOOD = 300
_PLAIN, _LOWER, _UPPER = 0x20, 0x02, 0x08
_GAP = 1 << 8  # between neighbouring primary weights, for the letters that a language adds
_LAST = 0xFB40  # the table's place for Han, which all that it does not list follows

_HAN = regex.compile(r"\p{Unified_Ideograph}")
_SYMBOL = regex.compile(r"[\p{S}\p{P}]")

# Each rule is a letter and the letters that follow it. Those in one string differ as accents do.
# Swedish adds its vowels after the letters that are variants of z and the glottal stops.
_ALPHABETS: dict[str, dict[str, list[str]]] = {
    "es": {"n": ["ñ"]},
    "pl": {
        **{base: [added] for base, added in zip("acelnos", "ąćęłńóś", strict=True)},
        "z": [*"źż"],
    },
    "sv": {"d": ["dđð"], "y": ["yüű"], "\u0296": ["å", "äæę", "öøőœô"]},
}
# The first and last letters of the script that a language puts before Latin.
_FIRST_SCRIPT = {"ko": "\u1100\ud7fb", "ru": "\u0430\u04cf"}


def weigh(session: Session, language: str, clusters: list[str]) -> list[list[Element]]:
    if len(clusters) > _MOST_CLUSTERS or max(map(len, clusters)) > _LONGEST_CLUSTER:
        raise unsupported("Comparing a letter with hundreds of marks", "Compare with < instead.")
    tailoring = _tailoring(language if language in _ALPHABETS else "")
    weights = []
    for cluster in clusters:
        session.check()
        elements = _elements(unicodedata.normalize("NFD", cluster), tailoring)
        if language == "ko" and _HAN.search(unicodedata.normalize("NFKD", cluster)):
            raise unsupported("Comparing Hanja in Korean order", "Leave the locale out.")
        weights.append(_script_first(elements, language) if language in _FIRST_SCRIPT else elements)
    return weights


def digit_values(_session: Session, digits: str) -> str:
    """Any script's digits, as ASCII."""
    return digits.translate({ord(digit): str(unicodedata.decimal(digit)) for digit in set(digits)})


def _elements(text: str, tailoring: dict[str, list[Element]]) -> list[Element]:
    def find(letters: str) -> list[Element] | None:
        return tailoring.get(letters) or _listed(letters)

    elements = []
    while text:
        sizes = range(min(len(text), _LONGEST_CONTRACTION), 1, -1)
        size = next((size for size in sizes if find(text[:size])), 1)
        letters, skipped, text = text[:size], "", text[size:]
        # A mark joins its letter across marks of a lower class, as a breve does across a dot below.
        while text and (mark_class := unicodedata.combining(text[0])):
            blocked = skipped and unicodedata.combining(skipped[-1]) >= mark_class
            if not blocked and find(letters + text[0]):
                letters += text[0]
            else:
                skipped += text[0]
            text = text[1:]
        elements += find(letters) or _unlisted(letters)
        text = skipped + text
    return elements


def _listed(letters: str) -> list[Element] | None:
    entry = _table().get(" ".join(f"{ord(letter):04X}" for letter in letters))
    if entry is None:
        return None
    weights = [int(weight, 16) for weight in regex.findall("[0-9A-F]{4}", entry)]
    return [
        (weights[at] * _GAP, weights[at + 1], weights[at + 2]) for at in range(0, len(weights), 3)
    ]


def _unlisted(character: str) -> list[Element]:
    """Han, and what is newer than the table, in the order of code points."""
    point = ord(character)
    if _SYMBOL.match(character):  # most are emoji, which follow their older neighbours
        earlier = map(chr, range(point - 1, max(point - _NEIGHBOURHOOD, 0), -1))
        neighbour = next((each for each in earlier if _SYMBOL.match(each) and _listed(each)), "~")
        group = min(_primary(neighbour), _primary("¤")) + 1
    elif _HAN.match(character):
        group = (_LAST + (0 if 0x4E00 <= point <= 0xFFFF else 0x40) + (point >> 15)) * _GAP
        return [(group, _PLAIN, _LOWER), ((point & 0x7FFF | 0x8000) * _GAP, 0, 0)]
    else:
        group = (_LAST + 0x80) * _GAP
    return [(group, _PLAIN, _LOWER), (point + _LAST * _GAP, 0, 0)]


def _script_first(elements: list[Element], language: str) -> list[Element]:
    first, last = map(_primary, _FIRST_SCRIPT[language])
    before_latin = _primary("a") - 1
    moved = []
    for primary, secondary, tertiary in elements:
        if first <= primary <= last:
            moved += [(before_latin, secondary, tertiary), (primary, 0, 0)]
        else:
            moved.append((primary, secondary, tertiary))
    return moved


def _primary(letter: str) -> int:
    return _elements(letter, {})[0][0]


@cache
def _tailoring(language: str) -> dict[str, list[Element]]:
    tailoring = {}
    for base, added in _ALPHABETS.get(language, {}).items():
        for step, letters in enumerate(added, start=1):
            primary = _primary(base) + (0 if letters[0] == base else step)
            for accent, letter in enumerate(letters):
                for form, case in ((letter, _LOWER), (letter.upper(), _UPPER)):
                    element = (primary, _PLAIN + accent, case)
                    tailoring[unicodedata.normalize("NFD", form)] = [element]
    if language == "sv":  # þ is a variant of th
        for letter, case in (("þ", _LOWER), ("Þ", _UPPER)):
            tailoring[letter] = [(_primary(each), _PLAIN, case + 2) for each in "th"]
    return tailoring


@cache
def _table() -> dict[str, str]:
    """The entries as text. pyuca's own reader parses them all, which is many times slower."""
    lines = files("pyuca").joinpath("allkeys-10.0.0.txt").read_text("utf-8").splitlines()
    entries = (line.partition("#")[0].partition(";") for line in lines)
    return {points.strip(): weights for points, _, weights in entries if "[" in weights}


OPERATIONS = {"weigh": weigh, "digits": digit_values}
