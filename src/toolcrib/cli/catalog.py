"""`list` and `show`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from toolcrib.cli import options, output
from toolcrib.cli.options import open_project

if TYPE_CHECKING:
    from toolcrib.core.tool import Tool

NO_TOOLS = (
    "No tools under tools/. Run `toolcrib init`, or name a project or tool file with -C PATH."
)


@click.command("list")
@options.as_json
def list_tools(as_json: bool) -> None:
    """List every tool, with its state and risk."""
    tools = open_project().catalog.tools
    if as_json:
        output.json_value([tool.describe() for tool in tools])
    elif not tools:
        output.note(NO_TOOLS)
    else:
        rows = [
            (tool.name, tool.kind, tool.state, tool.risk, output.brief(tool.contract.description))
            for tool in tools
        ]
        output.table(("NAME", "KIND", "STATE", "RISK", "DESCRIPTION"), rows)
        withheld = [tool for tool in tools if tool.reason]
        if withheld:
            output.line("\nNot served:")
        for tool in withheld:
            output.line(f"  {tool.name}: {tool.reason}")


@click.command()
@click.argument("name")
@options.as_json
def show(name: str, as_json: bool) -> None:
    """Show one tool: its parameters, what it may reach, and why it is withheld if it is."""
    tool = open_project().tool(name)
    if as_json:
        output.json_value(tool.describe())
        return
    output.table(("", ""), [row for row in _facts(tool) if row[1]])
    request = tool.contract.request
    if parameters := request.get("properties"):
        output.line()
        rows = [
            (
                key,
                schema.get("type", "any"),
                "yes" if key in request.get("required", ()) else "no",
                schema.get("description"),
            )
            for key, schema in parameters.items()
        ]
        output.table(("PARAMETER", "TYPE", "REQUIRED", "DESCRIPTION"), rows)


def _facts(tool: "Tool") -> Iterator[tuple[str, object]]:
    contract, reach = tool.contract, tool.capabilities
    yield "Name", tool.name
    yield "Listed as", tool.alias if tool.alias != tool.name else None
    yield "Description", contract.description
    yield "State", tool.state
    yield "Reason", tool.reason
    yield "Source", f"{tool.source} ({tool.kind})"
    if tool.risk is None:
        return
    yield "Owner", contract.owner
    yield "Category", ", ".join([contract.category, *(f"#{tag}" for tag in contract.tags)])
    yield "Risk", tool.risk
    yield "Effect", tool.effect
    yield "Approval", "required" if contract.approval else None
    yield "Network", reach.network_in_words
    yield "Files", reach.files_in_words
    yield "Private hosts", ", ".join(host.written for host in tool.grant.private)
    yield "Paths", ", ".join(f"{path.written} ({path.reason_code})" for path in tool.grant.paths)
    yield "Secrets", ", ".join(tool.grant.secrets)
    yield "Id", tool.id
