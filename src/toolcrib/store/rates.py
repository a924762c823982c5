"""Sliding-window rate limits: at most N calls in any stretch of that length."""

from collections.abc import Mapping, Sequence

from toolcrib.core.contract import Rate
from toolcrib.store.database import Transaction, first

Buckets = Mapping[str, Sequence[Rate]]


def longest_wait(transaction: Transaction, buckets: Buckets) -> tuple[int, Rate] | None:
    """How many milliseconds must pass before one more call fits, and which limit says so."""
    _lock(transaction, buckets)
    now, waits = transaction.now(), []
    for bucket, rates in buckets.items():
        last = _last_seq(transaction, bucket)
        for rate in rates:
            oldest = first(
                transaction, "rate_use", {"bucket": bucket, "seq": last - rate.count + 1}
            )
            if oldest is not None and (wait := oldest["at"] + rate.period_ms - now) > 0:
                waits.append((min(wait, rate.period_ms), rate))
    return max(waits, key=lambda each: each[0], default=None)


def spend(transaction: Transaction, buckets: Buckets) -> None:
    _lock(transaction, buckets)
    for bucket, rates in buckets.items():
        seq = _last_seq(transaction, bucket) + 1
        transaction.run("add_rate_use", {"bucket": bucket, "seq": seq, "now": transaction.now()})
        outdated = seq - max(rate.count for rate in rates)
        transaction.run("forget_rate_uses", {"bucket": bucket, "seq": outdated})


def _lock(transaction: Transaction, buckets: Buckets) -> None:
    transaction.lock(*(f"rate {bucket}" for bucket in buckets))


def _last_seq(transaction: Transaction, bucket: str) -> int:
    row = first(transaction, "last_rate_use", {"bucket": bucket})
    return int(row["seq"]) if row else 0
