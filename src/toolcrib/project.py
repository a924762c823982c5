"""Wires one project together. The CLI, the servers and `Runtime` all work through this."""

import asyncio
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from toolcrib.authoring.check import check_project
from toolcrib.authoring.local_pass import PassOutcome, run_local_pass
from toolcrib.catalog import Catalog
from toolcrib.core.errors import ProjectError
from toolcrib.core.findings import Finding
from toolcrib.core.names import did_you_mean
from toolcrib.core.tool import Tool
from toolcrib.documents.layout import Layout
from toolcrib.documents.lock import Lock
from toolcrib.documents.settings import read_configuration
from toolcrib.invocation import Surroundings
from toolcrib.kinds.assembly import Assembler
from toolcrib.kinds.loading import load_catalog
from toolcrib.pipeline import Pipeline
from toolcrib.store.opening import open_database
from toolcrib.telemetry.audit import AuditLog
from toolcrib.telemetry.masking import SecretMasker

Progress = Callable[[str], None]
"""Told the name of each tool as work on it starts."""


class Project:
    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        *,
        state: str | os.PathLike[str] | None = None,
        env_files: Sequence[Path] = (),
    ) -> None:
        self.layout = Layout.of(path)
        self._configuration = read_configuration(self.layout.root, env_files)
        self.settings = settings = self._configuration.settings
        variables = self._configuration.variables
        masker = SecretMasker()
        # Known from the start, so that a secret is hidden even from tools that never resolve it.
        for name in {name for grant in settings.grants for name in grant.secrets}:
            masker.add(variables.get(name) or "")
        if state is None:
            database = open_database(settings.state_url, settings.root)
        else:
            database = open_database(os.fspath(state), Path.cwd() if state else None)
        self.audit = AuditLog(database, masker, 2 * settings.limits.max_output_bytes)
        surroundings = Surroundings(settings, variables, masker)
        self.pipeline = Pipeline(self._load(), surroundings, self.audit)

    @property
    def catalog(self) -> Catalog:
        return self.pipeline.catalog

    def tool(self, name: str) -> Tool:
        tool = self.catalog.find(name)
        if tool is None:
            hint = did_you_mean(name, (tool.name for tool in self.catalog.tools))
            raise ProjectError(f"No tool is named '{name}'.{hint or ' See: toolcrib list'}")
        return tool

    async def check(self, progress: Progress | None = None) -> list[Finding]:
        whole = self.layout.only_file is None
        return await check_project(
            self.catalog, self._configuration, whole_project=whole, progress=progress
        )

    async def test(
        self, names: Sequence[str] = (), progress: Progress | None = None
    ) -> list[PassOutcome]:
        chosen = [self.tool(name) for name in names] or self.catalog.tools
        outcomes = []
        for tool in {tool.name: tool for tool in chosen}.values():
            if progress:
                progress(tool.name)
            outcomes.append(await run_local_pass(self.pipeline, tool))
        return outcomes

    async def publish(
        self, names: Sequence[str] = (), progress: Progress | None = None
    ) -> list[PassOutcome]:
        """Test the tools, and publish those that pass."""
        from toolcrib.authoring.publish import record_passes

        outcomes = await self.test(names, progress)
        passed = [self.tool(outcome.name) for outcome in outcomes if outcome.passed]
        if passed and self.layout.root is not None:
            await asyncio.to_thread(record_passes, self.layout.root, passed, self.settings.limits)
            self.pipeline.catalog = await asyncio.to_thread(self._load)
        return outcomes

    async def aclose(self) -> None:
        try:
            await self.pipeline.in_flight.drained()
        finally:
            await asyncio.to_thread(self.audit.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.aclose()

    def _load(self) -> Catalog:
        lock = Lock.read(self.layout.root)
        return load_catalog(
            self.layout, Assembler(self.settings, self._configuration.variables, lock)
        )
