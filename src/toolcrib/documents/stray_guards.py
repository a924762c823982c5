"""Recognises a guard that is misspelt or misplaced, where unknown keys are not errors."""

import difflib
import re

_GUARDS = (
    *("allowed_roles", "approval", "bind", "environments", "idempotency", "preconditions"),
    *("rate_limit", "security", "sla_ms"),
)
_OTHER_WORDS = {
    **dict.fromkeys(("roles", "required_roles"), "allowed_roles"),
    **dict.fromkeys(("requires_approval", "needs_approval", "human_in_the_loop"), "approval"),
}
# These are as likely to be fields of an example.
_EVERYDAY_WORDS = ("bind", "environments", "roles", "security")


def letters_of(key: str) -> str:
    return re.sub(r"[^a-z]", "", key.lower())


_MEANINGS = {letters_of(word): _OTHER_WORDS.get(word, word) for word in (*_GUARDS, *_OTHER_WORDS)}


def guard_resembling(key: str) -> str | None:
    close = difflib.get_close_matches(letters_of(key[:100]), _MEANINGS, 1, 0.85)
    return _MEANINGS[close[0]] if close else None


def guard_named(key: str) -> str | None:
    """Stricter, for a key that may well be data."""
    letters = letters_of(key)
    return None if letters in _EVERYDAY_WORDS else _MEANINGS.get(letters)
