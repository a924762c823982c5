"""The Local Pass: a tool's own test values, run through the real pipeline."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolcrib.core.call import Call, Trial
from toolcrib.core.contract import Example
from toolcrib.core.errors import ProjectError
from toolcrib.core.result import Failure
from toolcrib.core.tool import Tool
from toolcrib.pipeline import Pipeline
from toolcrib.sandbox.files.places import copy_workspace


@dataclass(frozen=True, slots=True)
class PassOutcome:
    name: str
    passed: bool
    output: Any = None
    error: Failure | None = None
    logs: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "passed": self.passed,
            "output": self.output,
            "error": self.error.to_dict() if self.error else None,
            "logs": self.logs,
        }


async def run_local_pass(pipeline: Pipeline, tool: Tool, *, live: bool) -> PassOutcome:
    # A withheld tool has no examples; calling it all the same reports why it is withheld.
    for example in tool.contract.tests or (Example({}),):
        async with _stand_in(tool, pipeline.surroundings.settings.policy.workspace) as workspace:
            trial = Trial(live, workspace)
            result = await pipeline.call(
                Call(tool.name, example.arguments, channel="test", trial=trial)
            )
        if not result.ok:
            break
    return PassOutcome(tool.name, result.ok, result.output, result.error, result.logs)


@contextlib.asynccontextmanager
async def _stand_in(tool: Tool, workspace: Path | None) -> AsyncIterator[Path | None]:
    if workspace is None or not tool.capabilities.write:
        yield None
        return
    try:
        copy = await asyncio.to_thread(copy_workspace, workspace)
    except OSError as error:
        raise ProjectError(f"The workspace could not be copied for a test: {error}") from None
    try:
        yield await asyncio.to_thread(Path(copy.name).resolve)
    finally:
        await asyncio.to_thread(copy.cleanup)
