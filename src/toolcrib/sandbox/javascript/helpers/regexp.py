"""Rewrites a pattern for the regex flag v as one that means the same with the flag u.

Each class becomes an expression that takes one character; set operations become lookaheads.
"""

import re

from toolcrib.core.limits import KIB
from toolcrib.sandbox.javascript.session import ScriptError, Session

_LONGEST_PATTERN = 64 * KIB
_DEEPEST_CLASS = 50
_ESCAPE = re.compile(
    r"\\(?:[pPu]\{[\w=]*\}|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u\w{4}|x\w\w|c[A-Za-z]|.)",
    re.DOTALL,
)
_PUNCTUATORS = "&-!#%,:;<=>@`~"
_NOT_DOUBLED = "&!#$%*+,.:;<=>?@^`~"
_STRINGS = re.compile(r"\\q|\\[pP]\{(?:RGI_\w+|Basic_Emoji|Emoji_Keycap_Sequence)\}")

# Covers everything that prepareFor in prelude/regexp.js looks for.
_SUSPECT = re.compile(
    r"/[dgimsy]*+v[dgimsy]*+(?![\w$])|/[dgmsy]*+(?:i[dgmsy]*+u|u[dgmsy]*+i)"
    r"|constructor(?!\()|\.constructor",
    re.ASCII,
)


class _Pattern:
    def __init__(self, source: str) -> None:
        self._source = source
        self._at = 0

    def rewrite(self) -> str:
        pieces = []
        while self._at < len(self._source):
            token = self._token()
            if token == "[":
                token = self._class(1)
            elif token.startswith(("\\p", "\\P")):
                token = _class_escape(token)
            pieces.append(token)
        return "".join(pieces)

    def _token(self) -> str:
        escape = _ESCAPE.match(self._source, self._at)
        token = escape[0] if escape else self._source[self._at : self._at + 1]
        if not token:
            raise _invalid("a class is never closed")
        if _STRINGS.fullmatch(token):
            raise ScriptError(
                "SyntaxError",
                f"{token} matches strings, which this engine cannot do with the v flag. "
                r"Use alternatives such as (?:ab|c), or \p{Extended_Pictographic} for emoji.",
            )
        self._at += len(token)
        return token

    def _skip(self, text: str) -> bool:
        found = self._source.startswith(text, self._at)
        self._at += len(text) * found
        return found

    def _class(self, depth: int) -> str:
        if depth > _DEEPEST_CLASS:
            raise _invalid("classes are nested too deeply")
        negated = self._skip("^")
        members = "[]" if self._skip("]") else self._members(depth)
        return _complement(members) if negated else members

    def _members(self, depth: int) -> str:
        first, is_range = self._member(depth)
        for operator, lookahead in (("&&", "?="), ("--", "?!")):
            conditions = ""
            while self._skip(operator):
                if operator == "&&" and self._skip("&"):
                    raise _invalid("&&& is reserved")
                operand, operand_is_range = self._member(depth)
                if is_range or operand_is_range:
                    raise _invalid(f"a range beside {operator} needs brackets of its own")
                conditions += f"({lookahead}{operand})"
            if conditions:
                if not self._skip("]"):
                    raise _invalid(f"{operator} and other operations need brackets between them")
                return f"(?:{conditions}{first})"
        members = [first]
        while not self._skip("]"):
            members.append(self._member(depth)[0])
        return _union(members)

    def _member(self, depth: int) -> tuple[str, bool]:
        """One operand, and whether it is a bare range."""
        if self._skip("["):
            return self._class(depth + 1), False
        token = self._token()
        if _is_class_escape(token):
            return _class_escape(token), False
        low = self._character(token)
        if self._source.startswith("--", self._at) or not self._skip("-"):
            return f"[{low}]", False
        return f"[{low}-{self._character(self._token())}]", True

    def _character(self, token: str) -> str:
        if token in "()[]{}/-|" or _is_class_escape(token):
            raise _invalid(f"{token} cannot stand there in a class; escape it")
        if token in _NOT_DOUBLED and self._skip(token):
            raise _invalid(f"{token * 2} cannot stand there in a class; escape it")
        if len(token) == 1 or token[1] in _PUNCTUATORS:
            return f"\\u{{{ord(token[-1]):x}}}"
        if token == r"\0":  # a digit from the next member must not extend it
            return r"\u{0}"
        return token


def has_plain_regexes(source: str) -> bool:
    """Whether the guest can skip its own, much slower, search of a script for such regexes."""
    return _SUSPECT.search(source) is None


def without_sets(_session: Session, source: object) -> str:
    if not isinstance(source, str) or len(source) > _LONGEST_PATTERN:
        raise _invalid(f"it is longer than {_LONGEST_PATTERN:,} characters")
    return _Pattern(source).rewrite()


def _is_class_escape(token: str) -> bool:
    return len(token) > 1 and token[1] in "dDsSwWpP"


def _class_escape(token: str) -> str:
    # The engine folds case only inside brackets, and v folds before it takes a complement.
    positive = f"[\\{token[1].lower()}{token[2:]}]"
    return positive if token[1].islower() else _complement(positive)


def _complement(members: str) -> str:
    if _is_plain(members):
        return f"[^{members[1:]}"
    return f"(?:(?!{members})[^])"


def _union(members: list[str]) -> str:
    plain = "[" + "".join(member[1:-1] for member in members if _is_plain(member)) + "]"
    others = [member for member in members if not _is_plain(member)]
    # Bare alternatives that overlap would backtrack exponentially under a repeat.
    return f"(?:(?={'|'.join([plain, *others])})[^])" if others else plain


def _is_plain(members: str) -> bool:
    return members.startswith("[") and not members.startswith("[^")


def _invalid(problem: str) -> ScriptError:
    return ScriptError("SyntaxError", f"Invalid regular expression with the v flag: {problem}.")


OPERATIONS = {"withoutSets": without_sets}
