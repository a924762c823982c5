"""`audit list` and `audit verify`."""

import sys
from typing import TYPE_CHECKING

import click

from toolcrib.cli import options, output
from toolcrib.cli.options import with_project

if TYPE_CHECKING:
    from toolcrib.project import Project
    from toolcrib.store.chain import Verification

_ROWS_IN_A_TABLE = 50


@click.group()
def audit() -> None:
    """Read and verify the audit log."""


@audit.command("list")
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    metavar="N",
    help="Only the last N calls. By default 50, or all with --json.",
)
@options.as_json
def list_calls(limit: int | None, as_json: bool) -> None:
    """List calls, oldest first."""
    most = _ROWS_IN_A_TABLE if limit is None and not as_json else limit
    records = with_project(lambda project: project.audit_records(most), with_tools=False)
    if as_json:
        output.json_value(records)
        return
    if not records:
        output.note("No calls are recorded yet.")
        return
    rows = [
        (
            output.clock(record["time"]),
            record["tool_name"],
            record["caller"],
            record.get("channel"),
            record["status"],
            f"{record['latency_ms']:.1f}",
            output.brief(record["args"], 60),
        )
        for record in records
    ]
    output.table(("TIME (UTC)", "TOOL", "CALLER", "VIA", "STATUS", "MS", "ARGUMENTS"), rows)
    if limit is None and len(records) == most:
        output.note(f"These are the last {most} calls; --limit N shows more.")


@audit.command()
@options.as_json
def verify(as_json: bool) -> None:
    """Check that no record was edited or removed."""

    async def work(project: "Project") -> "Verification":
        with output.progress("Verifying record") as show:
            return await project.audit.verify(show)

    found = with_project(work, with_tools=False)
    if as_json:
        counts = {"records": found.records, "writers": found.writers}
        output.json_value({"ok": found.ok, **counts, "problems": found.problems})
    elif found.ok and not found.records:
        output.line("No calls are recorded here, so there is nothing to verify.")
    else:
        for problem in found.problems:
            output.line(problem)
        size = f"{output.count(found.records, 'record')} by {output.count(found.writers, 'writer')}"
        output.line(f"The audit log is {'intact' if found.ok else 'BROKEN'}: {size}.")
    sys.exit(0 if found.ok else 1)
