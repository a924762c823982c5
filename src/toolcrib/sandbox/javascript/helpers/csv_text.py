"""safety.parser.csv. The standard library's reader has a process-wide limit on a field's size."""

import re
from collections.abc import Iterator

from toolcrib.sandbox.javascript.helpers.allowance import Allowance, size_of
from toolcrib.sandbox.javascript.helpers.arguments import document_of, text_of
from toolcrib.sandbox.javascript.session import ScriptError, Session

_ROW_BYTES = 100
_LINE = re.compile(r"[\r\n]*+([^\r\n]*+)")
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_LONGEST_SPLIT = 100_000


def parse(
    session: Session, text: object, header: object, delimiter: object
) -> list[list[str]] | list[dict[str, str]]:
    separator = text_of(delimiter, "The CSV delimiter")[:1] or ","
    if separator in '"\r\n':
        raise ScriptError("TypeError", "The CSV delimiter cannot be a quote or a line break.")
    if not isinstance(header, bool):
        raise ScriptError("TypeError", "The CSV option header must be true or false.")
    allowance = Allowance(session, "The parsed CSV")
    rows = _rows(document_of(text), separator, allowance)
    return _records(rows, allowance) if header else list(rows)


def _rows(text: str, separator: str, allowance: Allowance) -> Iterator[list[str]]:
    unquoted = re.compile(f"[^{re.escape(separator)}\r\n]*")
    at = 0
    while (line := _LINE.match(text, at)) and line[1]:
        allowance.spend(_ROW_BYTES)
        if '"' in line[1] or len(line[1]) > _LONGEST_SPLIT:
            row, at = _read_fields(text, line.start(1), unquoted, allowance)
        else:
            row, at = line[1].split(separator), line.end()
            allowance.spend(size_of(line[1]) + size_of("") * len(row))
        yield row


def _read_fields(
    text: str, at: int, unquoted: re.Pattern[str], allowance: Allowance
) -> tuple[list[str], int]:
    row = []
    while True:
        quoted = _QUOTED.match(text, at)
        if quoted is None and text.startswith('"', at):
            raise _malformed(text, at, "a quoted field is never closed")
        rest = unquoted.match(text, quoted.end() if quoted else at)
        assert rest is not None  # the pattern matches the empty string
        if quoted and rest[0].strip():
            raise _malformed(
                text, rest.start(), 'text follows a closing quote; write a quote as ""'
            )
        row.append(quoted[1].replace('""', '"') if quoted else rest[0])
        allowance.spend(size_of(row[-1]))
        at = rest.end()
        if text[at : at + 1] in "\r\n":
            return row, at
        at += 1


def _records(rows: Iterator[list[str]], allowance: Allowance) -> list[dict[str, str]]:
    names = next(rows, [])
    records = []
    for number, row in enumerate(rows, start=2):
        record = dict(zip(names, row, strict=False))
        allowance.spend(sum(map(size_of, record)))
        if len(record) < len(row):
            _refuse_lost_fields(number, names, row, record)
        records.append(record)
    return records


def _refuse_lost_fields(
    number: int, names: list[str], row: list[str], record: dict[str, str]
) -> None:
    if any(row[len(names) :]):
        problem = f"has {len(row)} fields, but the header has {len(names)}"
    elif any(value and record[name] != value for name, value in zip(names, row, strict=False)):
        problem = "has different values under one repeated column name"
    else:
        return
    raise ScriptError("SyntaxError", f"CSV row {number} {problem}; read it with header: false.")


def _malformed(text: str, at: int, problem: str) -> ScriptError:
    line = text.count("\n", 0, at) + 1
    return ScriptError("SyntaxError", f"Invalid CSV at line {line}: {problem}.")


OPERATIONS = {"parse": parse}
