"""Bounds on a document's structure. Its size alone does not bound the work of reading it."""

from toolcrib.documents.text import UnreadableError

# Well below what Python's own recursion allows, and far above any real document.
DEEPEST = 200
MOST_VALUES = 1_000_000
MOST_REPEATED_KEYS = 100


class TooDeepError(UnreadableError):
    def __init__(self, line: int | None = None, deepest: int = DEEPEST) -> None:
        super().__init__(f"It is nested more than {deepest} levels deep.", line)


def too_many(most: int, parts: str, line: int | None = None) -> UnreadableError:
    return UnreadableError(f"It has more than {most:,} {parts}. Split it.", line)


def too_repetitive(line: int) -> UnreadableError:
    message = f"More than {MOST_REPEATED_KEYS} keys appear twice, such as this one. Remove those."
    return UnreadableError(message, line)
