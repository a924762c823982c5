"""`call`."""

import contextlib
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolcrib.cli import options, output
from toolcrib.cli.options import with_project
from toolcrib.core.call import Call, Caller
from toolcrib.core.errors import CallError
from toolcrib.core.result import Result
from toolcrib.core.values import parse_json

if TYPE_CHECKING:
    from toolcrib.project import Project


@click.command()
@click.argument("name")
@click.argument("pairs", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--args", "arguments_json", metavar="JSON", help="The arguments as JSON, @FILE or -.")
@click.option("--conversation", metavar="ID", help="The conversation that this call is part of.")
@options.as_json
@options.with_caller
def call(
    name: str,
    pairs: tuple[str, ...],
    arguments_json: str | None,
    conversation: str | None,
    caller: Caller,
    as_json: bool,
) -> None:
    """Call a tool through the whole pipeline.

    A VALUE is text where the schema allows it, and otherwise JSON.
    """
    given = _read_object(arguments_json) | _read_pairs(pairs)

    async def work(project: "Project") -> Result:
        arguments = _typed(project, name, given) if pairs else given
        with output.progress(f"Calling {name}"):
            return await project.pipeline.call(Call(name, arguments, caller, conversation, "cli"))

    result = with_project(work)
    if as_json:
        output.json_value(result.to_dict())
    else:
        for logged in result.logs:
            output.note(f"log: {logged}")
        if result.error is None:
            output.value(result.output)
        else:
            output.note("\n".join(output.failure_lines(result.error)))
    sys.exit(0 if result.ok else 1)


def _typed(project: "Project", name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Read values as the schema wants them, so that the audit log does not count it a repair."""
    tool = project.catalog.find(name)
    if tool is not None and tool.arguments is not None:
        with contextlib.suppress(CallError, ValueError):  # the pipeline will say what is wrong
            return tool.arguments.accept(arguments)[0]
    return arguments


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
