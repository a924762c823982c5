"""`call`."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from toolcrib.cli import options, output
from toolcrib.cli.arguments import CallInput, with_call_input
from toolcrib.cli.options import with_project
from toolcrib.core.result import Result

if TYPE_CHECKING:
    from toolcrib.project import Project


@click.command()
@click.option("--dry-run", is_flag=True, help="Show what would be sent, masked, and run nothing.")
@options.as_json
@with_call_input
def call(given: CallInput, dry_run: bool, as_json: bool) -> None:
    """Call a tool through the whole pipeline.

    A VALUE is text where the schema allows it, and otherwise JSON.
    """

    async def work(project: "Project") -> Result:
        with output.progress(f"Calling {given.name}"):
            return await project.pipeline.call(replace(given.to_call(project), is_dry_run=dry_run))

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
