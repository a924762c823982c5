"""The encodings of the WHATWG Encoding Standard that Python's codecs can decode exactly."""

import codecs
import functools
import re

_LABELS = {
    "utf-8": "utf8 unicode-1-1-utf-8 unicode11utf8 unicode20utf8 x-unicode20utf8",
    "utf-16le": "utf-16 ucs-2 unicode csunicode iso-10646-ucs-2 unicodefeff",
    "utf-16be": "unicodefffe",
    "euc-kr": "cseuckr korean ks_c_5601-1987 ks_c_5601-1989 ksc5601 ksc_5601 windows-949",
    "shift_jis": "csshiftjis ms932 ms_kanji shift-jis sjis windows-31j x-sjis",
    "windows-874": "dos-874 iso-8859-11 tis-620",
    "windows-1250": "cp1250",
    "windows-1251": "cp1251",
    "windows-1252": "cp1252 latin1 l1 iso-8859-1 iso8859-1 iso88591 iso_8859-1 ascii us-ascii",
    "windows-1253": "cp1253",
    "windows-1254": "cp1254 latin5 iso-8859-9",
    "windows-1256": "cp1256",
    "windows-1257": "cp1257",
    "windows-1258": "cp1258",
    "iso-8859-2": "latin2",
    "iso-8859-3": "latin3",
    "iso-8859-4": "latin4",
    "iso-8859-5": "cyrillic",
    "iso-8859-6": "arabic",
    "iso-8859-7": "greek",
    "iso-8859-8": "hebrew",
    "iso-8859-10": "latin6",
    "iso-8859-13": "",
    "iso-8859-14": "",
    "iso-8859-15": "l9",
    "iso-8859-16": "",
    "koi8-r": "koi8 koi8_r",
    "ibm866": "866 cp866",
    "macintosh": "mac x-mac-roman",
}
NAMES = {label: name for name, labels in _LABELS.items() for label in (name, *labels.split())}

_UNICODE = {
    "utf-8": codecs.utf_8_decode,
    "utf-16le": codecs.utf_16_le_decode,
    "utf-16be": codecs.utf_16_be_decode,
}
# Python's codec, and the bytes that start a pair.
_DOUBLE_BYTE = {"euc-kr": ("cp949", rb"\x81-\xfe"), "shift_jis": ("cp932", rb"\x81-\x9f\xe0-\xfc")}
# cp932 maps four unassigned bytes to these.
_CP932_EXTRAS = re.compile("[\uf8f0-\uf8f3]")
_UNMAPPED = "\ufffe"


def decode(name: str, data: bytes, fatal: bool, final: bool) -> tuple[str, int]:
    """The text, and the number of bytes that it used."""
    errors = "strict" if fatal else "replace"
    if name in _UNICODE:
        return _UNICODE[name](data, errors, final)
    if name not in _DOUBLE_BYTE:
        return codecs.charmap_decode(data, errors, _single_byte_table(name))
    text, used = _decode_double_byte(name, data, final)
    if fatal and "\ufffd" in text:
        raise UnicodeDecodeError(name, data, 0, used, "unmapped bytes")
    return text, used


@functools.cache
def _single_byte_table(name: str) -> str:
    codec = name.replace("windows-", "cp")
    # The web gives unassigned bytes below A0 to the control characters.
    return "".join(
        bytes([byte]).decode(codec, "ignore") or (chr(byte) if byte < 0xA0 else _UNMAPPED)
        for byte in range(256)
    )


def _decode_double_byte(name: str, data: bytes, final: bool) -> tuple[str, int]:
    codec, leads = _DOUBLE_BYTE[name]
    try:
        text, used = data.decode(codec), len(data)
    except UnicodeDecodeError:
        # Python resumes after a bad pair's first byte; the web does so only if ASCII follows.
        units = re.findall(rb"[\0-\x7f]+|[%b].|." % leads, data, re.DOTALL)
        unfinished = not final and re.fullmatch(rb"[%b]" % leads, units[-1]) is not None
        used = len(data) - unfinished
        text = "".join(_decode_unit(unit, codec) for unit in units[: len(units) - unfinished])
    return _CP932_EXTRAS.sub("\ufffd", text), used


def _decode_unit(unit: bytes, codec: str) -> str:
    try:
        return unit.decode(codec)
    except UnicodeDecodeError:
        return "\ufffd" + unit[1:].decode("ascii", "ignore")
