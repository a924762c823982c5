"""Bounds what parsing a page will cost, because the native parser cannot be interrupted.

Its time grows with the square of the depth. Its memory can too: every formatting element that is
left open, such as `<b>`, is copied into each later block. So this follows the open elements,
and counts one as closed only when the parser would surely close it.
"""

import html
import re

from toolcrib.sandbox.javascript.helpers.allowance import Allowance
from toolcrib.sandbox.javascript.helpers.html import tags
from toolcrib.sandbox.javascript.session import ScriptError

DEEPEST_PAGE = 2000
MOST_ATTRIBUTES = 512

_NODE_BYTES = 200
# An end tag gives up on a formatting element with this many blocks open inside it.
_ADOPTION_STEPS = 8
_SPACE = r"\t\n\f\r "
_ATTRIBUTE = re.compile(
    rf"""[^{_SPACE}/>][^{_SPACE}/>=]*+"""
    rf"""(?:[{_SPACE}]*+=[{_SPACE}]*+(?:"[^"]*+"?|'[^']*+'?|[^{_SPACE}>]*+))?+"""
)
_MARKUP = re.compile(
    rf"<(?P<end>/?)(?P<name>[A-Za-z][^{_SPACE}/>]*+)"
    rf"(?P<attributes>(?:[{_SPACE}/]*+{_ATTRIBUTE.pattern})*+)(?P<tail>[{_SPACE}/]*+>?)"
    r"|<!--(?:-?>|.*?(?:--!?>|\Z))|<[!?/][^>]*+>?",
    re.DOTALL,
)
_RAW_END = {name: re.compile(rf"</{name}[{_SPACE}/>]", re.I | re.A) for name in tags.RAW_TEXT}
_SCRIPT_MARK = re.compile(rf"<!(?=--)|-->|</?script[{_SPACE}/>]", re.I | re.A)
_PARENTS = {"optgroup": "select", "rb": "ruby", "rp": "ruby", "rt": "ruby"}
_REPLACES = {"dd": ("dd", "dt"), "dt": ("dd", "dt"), "optgroup": ("optgroup", "option")}


class _OpenElements:
    def __init__(self) -> None:
        self.names: list[str] = []
        self._weights: list[int] = []
        self.weight = 0
        """The bytes that one copy of the open formatting elements takes."""
        self.foreign = 0

    def start(self, name: str, weight: int) -> None:
        if not self.foreign:
            if name in tags.VOID or name in ("html", "head", "body"):
                return
            if name in tags.TABLE_PARTS and not self._make_room_in_table(name):
                return
            self._close_implied(name)
        self.names.append(name)
        self._weights.append(weight if name in tags.FORMATTING else 0)
        self.weight += self._weights[-1]
        self.foreign += name in tags.FOREIGN
        if len(self.names) > DEEPEST_PAGE:
            problem = f"The HTML has over {DEEPEST_PAGE:,} nested or unclosed elements."
            raise ScriptError("RangeError", problem)

    def end(self, name: str) -> None:
        if self.names and self.names[-1] == name:
            self._remove(-1)
        elif not self.foreign and (name == "table" or name in tags.TABLE_PARTS):
            table = self._table()
            if table is not None and name in self.names[table:]:
                self._cut(self.names.index(name, table))
        elif name in self.names:
            self._end_misnested(name)

    def _end_misnested(self, name: str) -> None:
        index = len(self.names) - 1 - self.names[::-1].index(name)
        inside = self.names[index + 1 :]
        blocks = sum(other in tags.SPECIAL for other in inside)
        if not tags.SCOPES.isdisjoint(inside) or (self.foreign and blocks):
            return
        if name in tags.FORMATTING:
            if blocks < _ADOPTION_STEPS:
                self._remove(index)
        elif name in tags.SPECIAL or not blocks:
            while self.names[-1] in tags.OPTIONAL_END and len(self.names) > index + 1:
                self._remove(-1)
            self._remove(index)

    def _close_implied(self, name: str) -> None:
        if name == "a":
            self.end("a")
        elif name == "table" and (table := self._table()) is not None:
            if tags.CELLS.isdisjoint(self.names[table:]):
                self._cut(table)
        elif name in ("dd", "dt", "li", "option", "p") or _PARENTS.get(name) in self.names[-3:]:
            if name in tags.SPECIAL:
                self.end("p")
            while self.names and self.names[-1] in _REPLACES.get(name, (name,)):
                self._remove(-1)

    def _make_room_in_table(self, name: str) -> bool:
        table = self._table()
        if table is None:
            return "template" in self.names  # elsewhere the parser ignores it
        kept = ("tbody", "tfoot", "thead") if name in ("td", "th", "tr") else ()
        for index in range(table + 1, len(self.names)):
            other = self.names[index]
            stays = other in kept or (other == "tr" and name in ("td", "th"))
            if other in tags.TABLE_PARTS and not stays:
                self._cut(index)
                break
        return True

    def _table(self) -> int | None:
        for index in reversed(range(len(self.names))):
            if self.names[index] in ("table", "template"):
                return index if self.names[index] == "table" else None
        return None

    def _cut(self, start: int) -> None:
        """Close everything from `start` on. Formatting outlives that, unless it is in a cell."""
        inside = self.names[start:]
        scopes = [at for at, name in enumerate(inside, start) if name in tags.SCOPES - {"table"}]
        # Closing a cell clears only the formatting inside its innermost scope.
        cleared = scopes[-1] if scopes and self.names[scopes[-1]] in tags.CELLS else len(self.names)
        for index in reversed(range(start, len(self.names))):
            if index >= cleared or not self._weights[index]:
                self._remove(index)

    def _remove(self, index: int) -> None:
        self.foreign -= self.names.pop(index) in tags.FOREIGN
        self.weight -= self._weights.pop(index)


class _Survey:
    def __init__(self, text: str, allowance: Allowance, context: str) -> None:
        self._text = text
        self._allowance = allowance
        self._open = _OpenElements()
        self._open.foreign = int(context in tags.FOREIGN)
        if context == "table" or context in tags.TABLE_PARTS - tags.CELLS:
            self._open.start("table", 0)
        self._cost = 2 * len(text)
        self._root_attributes = 0
        self._ignores_tags = context == "colgroup"
        self._pieces: list[str] = []
        self._copied = 0

    def run(self) -> str:
        at = 0
        while markup := _MARKUP.search(self._text, at):
            self._cost += _NODE_BYTES
            self._allowance.require(self._cost)
            at = self._tag(markup) if markup["name"] else self._comment(markup)
        return "".join([*self._pieces, self._text[self._copied :]])

    def _comment(self, markup: re.Match[str]) -> int:
        if not (self._open.foreign and markup[0].startswith("<![CDATA[")):
            return markup.end()
        end = self._text.find("]]>", markup.start())
        end = len(self._text) if end < 0 else end
        content = self._text[markup.start() + len("<![CDATA[") : end]
        return self._replace(markup.start(), end + len("]]>"), html.escape(content, quote=False))

    def _tag(self, markup: re.Match[str]) -> int:
        name = markup["name"].encode().lower().decode()  # only ASCII letters fold
        attributes = self._count_attributes(name, markup["attributes"])
        self._cost += _NODE_BYTES * attributes
        self._cost += self._open.weight  # any tag may close them, so that they are copied
        if markup["end"]:
            self._open.end(name)
            return markup.end()
        if name == "frameset" or (name == "col" and "template" in self._open.names):
            self._ignores_tags = True
        if markup["tail"].endswith("/>") and (self._open.foreign or name in tags.FOREIGN):
            if name not in tags.VOID:
                self._replace(markup.end() - 2, markup.end(), f"></{name}>")
            return markup.end()
        if name in tags.RAW_TEXT:
            return self._raw_text(name, markup.end())
        self._open.start(name, _NODE_BYTES * (1 + attributes) + len(markup[0].encode()))
        return markup.end()

    def _count_attributes(self, name: str, attributes: str) -> int:
        count = 0
        for count, _ in enumerate(_ATTRIBUTE.finditer(attributes), start=1):
            self._root_attributes += name in ("html", "body")  # repeats of these are merged
            if max(count, self._root_attributes) > MOST_ATTRIBUTES:
                raise ScriptError("RangeError", f"A tag has over {MOST_ATTRIBUTES} attributes.")
        return count

    def _raw_text(self, name: str, start: int) -> int:
        end = self._raw_end(name, start)
        self._open.start(name, 0)
        content = self._text[start:end]
        # Here the parser may read the content as markup, so it must not hold any.
        if "<" in content and (self._open.foreign or self._ignores_tags):
            bare = content.replace("<![CDATA[", "").replace("]]>", "")
            self._replace(start, end, bare.replace("<", "&lt;"))
        return end

    def _raw_end(self, name: str, start: int) -> int:
        if name != "script":
            end = None if name == "plaintext" else _RAW_END[name].search(self._text, start)
            return end.start() if end else len(self._text)
        commented = nested = False  # `<!-- <script>` hides the next `</script>`
        for mark in _SCRIPT_MARK.finditer(self._text, start):
            if mark[0] in ("<!", "-->"):
                commented = mark[0] == "<!"
                nested = nested and commented
            elif mark[0][1] == "/" and not nested:
                return mark.start()
            else:
                nested = commented and mark[0][1] != "/"
        return len(self._text)

    def _replace(self, start: int, end: int, text: str) -> int:
        self._pieces += [self._text[self._copied : start], text]
        self._copied = end
        return end


def affordable(text: str, allowance: Allowance, context: str = "html") -> str:
    """Refuse a page that costs too much. Returns it with ambiguous markup in SVG spelled out."""
    allowance.require(2 * len(text))
    return _Survey(text, allowance, context).run()
