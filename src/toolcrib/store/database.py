"""What the rest of toolcrib needs from a database."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
Row = Mapping[str, Any]

SQL_FOLDER = Path(__file__).with_name("sql")


@dataclass(frozen=True, slots=True)
class ChainHead:
    writer: int
    seq: int
    hash: str


class Transaction(Protocol):
    head: ChainHead | None
    """The end of this connection's audit chain. A change to it is undone with the transaction."""

    def run(self, query: str, values: Mapping[str, Any]) -> int:
        """Run a named query and return how many rows it changed."""

    def rows(self, query: str, values: Mapping[str, Any]) -> Iterator[Row]: ...

    def own_name(self) -> str:
        """A name for this process, by which others can tell whether it is alive."""

    def is_alive(self, name: str) -> bool: ...


class Database(Protocol):
    path: Path | None
    """Its file, if it is one."""

    @property
    def exists(self) -> bool:
        """False until something has been written."""

    async def write(self, work: Callable[[Transaction], T], *, durable: bool = False) -> T:
        """Run `work` in one transaction; it may be run again if the database was busy.

        Once called, the write goes ahead even if the caller is cancelled. It survives the death
        of the process, and with `durable` a power cut too.
        """

    async def read(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` against one consistent view."""

    def read_blocking(self, work: Callable[[Transaction], T]) -> T:
        """`read`, for code that has no event loop."""

    def close(self, last: Callable[[Transaction], None]) -> None:
        """Finish the pending writes, run `last` if anything was written, and disconnect."""


def first(transaction: Transaction, query: str, values: Mapping[str, Any]) -> Row | None:
    return next(iter(list(transaction.rows(query, values))), None)


@cache
def named_queries() -> dict[str, str]:
    queries: dict[str, str] = {}
    for path in SQL_FOLDER.glob("*.sql"):
        parts = re.split(r"^-- name: (\w+)\n", path.read_text("utf-8"), flags=re.MULTILINE)
        queries.update(zip(parts[1::2], parts[2::2], strict=True))
    return queries
