"""Builds the request that a `run.http` table describes."""

import re
import urllib.parse
from collections.abc import Iterator, Mapping
from typing import Any

from toolcrib.core.contract import ContractError
from toolcrib.core.errors import CallError, Code
from toolcrib.core.http import FORM_TYPE, HttpRequest
from toolcrib.core.templates import as_text
from toolcrib.core.values import Location, leaves, to_json
from toolcrib.kinds.http.templates import OMITTED, Filler, placeholders_in

_HERE = ("run", "http")
_QUERY_METHODS = ("GET", "HEAD", "DELETE")
_SEPARATORS = {"comma": ",", "space": "%20", "pipe": "%7C"}
_DOTS = re.compile(r"(?:\.|%2e){0,2}", re.IGNORECASE)


class RequestTemplate:
    def __init__(self, table: Mapping[str, Any]) -> None:
        self.method = table.get("method", "GET").upper()
        self._table = table
        self._path, _, inline = str(table["url"]).partition("?")
        self._inline = [pair for pair in inline.split("&") if pair]
        self.uses = {
            match["argument"]: location
            for location, text in self.texts()
            for match in placeholders_in(text)
        }
        """Each placeholder, and where it stands."""
        if "json" in table and "form" in table:
            raise ContractError((*_HERE, "form"), "A request has one body: give json or form.")
        if self.method in ("GET", "HEAD") and table.keys() & {"json", "form"}:
            raise ContractError((*_HERE, "method"), f"A {self.method} request has no body.")

    @property
    def fixed_start(self) -> str:
        """The URL up to its first placeholder."""
        first = next(placeholders_in(self._path), None)
        return self._path[: first.start()] if first else self._path

    @property
    def path_names(self) -> list[str]:
        return [match["argument"] for match in placeholders_in(self._path)]

    @property
    def passes_on_unused(self) -> bool:
        in_query = self.method in _QUERY_METHODS
        return not self._table.keys() & (
            {"query", "json", "form"} if in_query else {"json", "form"}
        )

    def texts(self) -> Iterator[tuple[Location, str]]:
        parts = {
            k: v for k, v in self._table.items() if k in ("url", "headers", "query", "json", "form")
        }
        return ((where, leaf) for where, leaf in leaves(parts, _HERE) if isinstance(leaf, str))

    def is_used(self, name: str) -> bool:
        return any(used == name or used.startswith(f"{name}.") for used in self.uses)

    def build(self, filler: Filler) -> HttpRequest:
        table = self._table
        unused = {
            k: v
            for k, v in filler.arguments.items()
            if self.passes_on_unused and not self.is_used(k)
        }
        in_query = self.method in _QUERY_METHODS
        query = filler.value(table.get("query", {})) | (unused if in_query else {})
        path = self._filled_path(filler)
        pairs = [*self._inline_pairs(filler), *self._pairs(query)]
        url = f"{path}{'&' if '?' in path else '?'}{'&'.join(pairs)}" if pairs else path
        headers, body = self._headers(filler), None
        content = filler.value(table["json"]) if "json" in table else OMITTED
        if "form" in table:
            body = "&".join(self._pairs(filler.value(table["form"]))).encode()
            headers.setdefault("content-type", FORM_TYPE)
        elif content is not OMITTED or (self.passes_on_unused and not in_query):
            body = to_json(unused if content is OMITTED else content).encode()
            headers.setdefault("content-type", "application/json")
        return HttpRequest(self.method, url, headers, body)

    def _filled_path(self, filler: Filler) -> str:
        start = self.fixed_start
        head, slash, last = start.rpartition("/")
        segments = (last + self._path[len(start) :]).split("/")
        if not self.path_names:
            return filler.text(self._path)
        filled = [filler.text(segment, _segment) for segment in segments]
        for template, text in zip(segments, filled, strict=True):
            # Encoding cannot save these: every URL parser reads them as steps in the path.
            if _DOTS.fullmatch(text.rpartition("/")[2]) and (
                used := next(placeholders_in(template), None)
            ):
                raise _refusal(
                    used["argument"], 'is part of a path, so it cannot be empty, "." or ".."'
                )
        return filler.text(head) + slash + "/".join(filled)

    def _inline_pairs(self, filler: Filler) -> Iterator[str]:
        for pair in self._inline:
            key, equals, template = pair.partition("=")
            value = filler.value(template)
            if not equals or re.fullmatch(r"[^{}]*", template):
                yield filler.text(pair, _segment)
            elif value is not OMITTED:
                yield from self._pairs({urllib.parse.unquote(key): value})

    def _pairs(self, fields: Mapping[str, Any]) -> Iterator[str]:
        for key, value in fields.items():
            style = self._table.get("array_style", {}).get(key, "repeat")
            if isinstance(value, dict):
                yield from self._pairs({f"{key}[{inner}]": item for inner, item in value.items()})
            elif not isinstance(value, list):
                yield from [] if value is None else [f"{_quote(key)}={_quote(value)}"]
            elif style in _SEPARATORS:
                yield from (
                    [f"{_quote(key)}={_SEPARATORS[style].join(map(_quote, value))}"]
                    if value
                    else []
                )
            else:
                name = _quote(f"{key}[]" if style == "brackets" else key)
                yield from (f"{name}={_quote(item)}" for item in value if item is not None)

    def _headers(self, filler: Filler) -> dict[str, str]:
        headers = {}
        for name, value in filler.value(self._table.get("headers", {})).items():
            if value is None:
                continue
            text = ",".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
            used = next(placeholders_in(str(self._table["headers"][name])), None)
            if used and re.search(r"[\0-\x08\n-\x1f\x7f]", text):
                raise _refusal(
                    used["argument"], "goes into a header, so it cannot hold a line break"
                )
            headers[name.lower()] = text
        return headers


def _quote(value: Any) -> str:
    return urllib.parse.quote(as_text(value), safe="")


def _segment(value: Any) -> str:
    return ",".join(map(_quote, value)) if isinstance(value, list) else _quote(value)


def _refusal(name: str, why: str) -> CallError:
    return CallError(Code.VALIDATION_ERROR, "invalid_arguments", f"{name}: {why}.")
