"""Runs a snippet of JavaScript as a tool would."""

import time

from toolcrib.core.errors import CallError
from toolcrib.core.limits import Limits
from toolcrib.sandbox.javascript.runner import Run
from toolcrib.sandbox.javascript.script import Script
from toolcrib.sandbox.javascript.session import Session


async def value_of(code, **arguments):
    """What the snippet returns. Each keyword is a variable that it sees."""
    session = Session(Limits(), time.monotonic() + 30, lambda line: None)
    return await Run(Script.of(code, arguments), session, arguments).result()


async def error_of(code, **arguments):
    """The error that the snippet ends with: it has `code`, `reason` and `message`."""
    try:
        value = await value_of(code, **arguments)
    except CallError as error:
        return error
    raise AssertionError(f"expected an error, got {value!r}")
