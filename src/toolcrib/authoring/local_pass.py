"""The Local Pass: a tool's own test values, run through the real pipeline."""

from dataclasses import dataclass, field
from typing import Any

from toolcrib.core.call import Call, Trial
from toolcrib.core.contract import Example
from toolcrib.core.result import Failure
from toolcrib.core.tool import Tool
from toolcrib.pipeline import Pipeline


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


async def run_local_pass(pipeline: Pipeline, tool: Tool) -> PassOutcome:
    # A withheld tool has no examples; calling it all the same reports why it is withheld.
    for example in tool.contract.tests or (Example({}),):
        call = Call(tool.name, example.arguments, channel="test", trial=Trial())
        result = await pipeline.call(call)
        if not result.ok:
            break
    return PassOutcome(tool.name, result.ok, result.output, result.error, result.logs)
