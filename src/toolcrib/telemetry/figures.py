"""Volume, error rate and latency, from the audit log, so that they cover every replica."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from toolcrib.core.errors import REFUSALS
from toolcrib.store.database import Transaction, first


@dataclass(frozen=True, slots=True)
class Figures:
    calls: int = 0
    errors: int = 0
    refused: int = 0
    p95_ms: float | None = None

    @property
    def error_rate(self) -> float | None:
        return self.errors / self.calls if self.calls else None

    def to_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in (*self.__slots__, "error_rate")}


def for_span(
    transaction: Transaction, since: int, until: int, tool: str = "", *, with_latency: bool = True
) -> Figures:
    span = {"since": since, "until": until, "tool": tool}
    counted = first(transaction, "count_calls", span)
    if counted is None or not (calls := counted["calls"]):
        return Figures()
    statuses = Counter(
        {row["status"]: row["calls"] for row in transaction.rows("count_failures", span)}
    )
    slow = (
        first(transaction, "slowest_calls", span | {"skip": _above_p95(calls)})
        if with_latency
        else None
    )
    return _figures(calls, statuses, slow["latency_us"] if slow else None)


def by_tool(transaction: Transaction, since: int) -> dict[str, Figures]:
    statuses: dict[str, Counter[str]] = defaultdict(Counter)
    latencies: dict[str, list[int]] = defaultdict(list)
    for row in transaction.rows("call_outcomes", {"since": since}):
        statuses[row["tool_name"]][row["status"]] += 1
        latencies[row["tool_name"]].append(row["latency_us"])
    return {
        name: _figures(
            len(times), statuses[name], sorted(times, reverse=True)[_above_p95(len(times))]
        )
        for name, times in latencies.items()
    }


def _above_p95(calls: int) -> int:
    return calls - math.ceil(calls * 0.95)


def _figures(calls: int, statuses: Counter[str], p95_us: int | None) -> Figures:
    refused = sum(statuses[code] for code in REFUSALS)
    errors = statuses.total() - statuses["ok"] - refused
    return Figures(calls, errors, refused, None if p95_us is None else p95_us / 1000)
