"""The console and random seeds."""

import secrets

from toolcrib.sandbox.javascript.session import Session


def log(session: Session, line: object) -> None:
    session.log(str(line))


def seed(_session: Session) -> list[int]:
    return [secrets.randbits(32) for _ in range(4)]


OPERATIONS = {"log": log, "seed": seed}
