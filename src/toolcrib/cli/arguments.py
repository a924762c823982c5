"""The part of a command line that describes a call."""

import contextlib
import functools
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolcrib.cli.options import with_caller
from toolcrib.core.call import Call, Caller
from toolcrib.core.errors import CallError
from toolcrib.core.values import parse_json

if TYPE_CHECKING:
    from toolcrib.project import Project


@dataclass(frozen=True, slots=True)
class CallInput:
    call: Call
    has_pairs: bool

    @property
    def name(self) -> str:
        return self.call.name

    def to_call(self, project: "Project") -> Call:
        """Read values as the schema wants them, so that it is not audited as a repair."""
        tool = project.catalog.find(self.name)
        if (
            self.has_pairs
            and tool is not None
            and tool.arguments is not None
            and not tool.contract.bind
        ):
            with contextlib.suppress(CallError, ValueError):  # the pipeline will say what is wrong
                return replace(self.call, arguments=tool.arguments.accept(self.call.arguments)[0])
        return self.call


def with_call_input(command: Callable[..., None]) -> Callable[..., None]:
    """Add the name, the arguments and the caller, and pass them on as `given`."""

    @click.argument("name")
    @click.argument("pairs", nargs=-1, metavar="[KEY=VALUE]...")
    @click.option("--args", metavar="JSON", help="The arguments as JSON, @FILE or - for stdin.")
    @click.option("--conversation", metavar="ID", help="The conversation that it is part of.")
    @with_caller
    @functools.wraps(command)
    def wrapper(
        name: str,
        pairs: tuple[str, ...],
        args: str | None,
        conversation: str | None,
        caller: Caller,
        **others: Any,
    ) -> None:
        arguments = _read_object(args) | _read_pairs(pairs)
        command(
            CallInput(Call(name, arguments, caller, conversation, "cli"), bool(pairs)), **others
        )

    return wrapper


def _read_pairs(pairs: tuple[str, ...]) -> dict[str, str]:
    values: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise click.BadParameter(f"'{pair}' is not KEY=VALUE. Pass JSON with --args.")
        if key in values:
            raise click.BadParameter(f"'{key}' is given twice. Write a list as {key}='[1, 2]'.")
        values[key] = value
    return values


def _read_object(source: str | None) -> dict[str, Any]:
    if source is None:
        return {}
    try:
        if source == "-" or source.startswith("@"):
            data = sys.stdin.buffer.read() if source == "-" else Path(source[1:]).read_bytes()
            source = data.decode(json.detect_encoding(data))
        value = parse_json(source)
    except (OSError, ValueError) as error:
        raise click.BadParameter(f"it cannot be read: {error}.", param_hint="--args") from None
    if not isinstance(value, dict):
        raise click.BadParameter('it must be an object, such as {"a": 1}.', param_hint="--args")
    return value
