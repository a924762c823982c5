"""Implements the entries of manifest.json."""

from toolcrib import handler


@handler("reverse", effect="read", tests=[{"args": {"text": "tool"}, "expect": "loot"}])
def reverse(text: str) -> str:
    return text[::-1]
