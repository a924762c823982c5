"""The two kinds of pattern in settings: for names, and for paths."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase


def literal(text: str) -> str:
    """A pattern that matches just this text, and in which settings find no `${NAME}`."""
    return re.sub(r"[*?\[$]", r"[\g<0>]", text)


def matches_name(name: str, patterns: Iterable[str]) -> bool:
    # A name may itself hold `[`, and must still match when written out in full.
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def matches_path(path: str, pattern: str) -> bool:
    """`*` stays inside one segment; `**` stands for any number of segments, or none."""
    return _matches_segments(path.split("/"), pattern.split("/"))


def _matches_segments(segments: Sequence[str], patterns: Sequence[str]) -> bool:
    reached = {0}  # how many segments the patterns so far can have consumed
    for pattern in patterns:
        if pattern == "**":
            reached = set(range(min(reached), len(segments) + 1))
        else:
            reached = {
                count + 1
                for count in reached
                if count < len(segments) and matches_name(segments[count], (pattern,))
            }
        if not reached:
            return False
    return len(segments) in reached
