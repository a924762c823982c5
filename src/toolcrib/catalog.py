"""An immutable snapshot of a project's tools."""

from collections.abc import Iterable

from toolcrib.core.findings import Finding
from toolcrib.core.tool import State, Tool


class Catalog:
    def __init__(self, tools: Iterable[Tool] = (), findings: Iterable[Finding] = ()) -> None:
        self.tools = tuple(sorted(tools, key=lambda tool: (tool.name, tool.source.file)))
        """Every tool, in every state, in a stable order."""
        self.findings = tuple(findings)
        self.active = tuple(tool for tool in self.tools if tool.state is State.ACTIVE)
        self._by_name = {tool.alias: tool for tool in self.tools if tool.alias}
        self._by_name |= {tool.name: tool for tool in self.tools}

    def find(self, name: str) -> Tool | None:
        """Look a tool up by its real name or its portable alias."""
        return self._by_name.get(name)
