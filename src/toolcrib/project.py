"""Wires one project together. The CLI, the servers and `Runtime` all work through this."""

import asyncio
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from toolcrib.authoring.check import check_project
from toolcrib.authoring.local_pass import PassOutcome, run_local_pass, without_tests
from toolcrib.authoring.proposals import ProposeHandler
from toolcrib.authoring.reviewing import Proposals
from toolcrib.catalog import Catalog
from toolcrib.core.call import Caller
from toolcrib.core.errors import ProjectError
from toolcrib.core.findings import Finding
from toolcrib.core.names import did_you_mean
from toolcrib.core.tool import Tool
from toolcrib.documents.layout import Layout
from toolcrib.documents.lock import Lock
from toolcrib.documents.settings import read_configuration
from toolcrib.guards.desk import Desk
from toolcrib.kinds.assembly import Assembler
from toolcrib.kinds.loading import load_catalog
from toolcrib.kinds.python.discovery import PythonCode
from toolcrib.pipeline import Pipeline
from toolcrib.policy.files import OwnFiles
from toolcrib.store.opening import open_database
from toolcrib.surroundings import StandIns, Surroundings
from toolcrib.telemetry.audit import AuditLog

Progress = Callable[[str], None]
"""Told the name of each tool as work on it starts."""


class Project:
    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        *,
        state: str | os.PathLike[str] | None = None,
        env_files: Sequence[Path] = (),
        with_tools: bool = True,
        tools: Iterable[object] = (),
        stand_ins: StandIns | None = None,
    ) -> None:
        self.layout = Layout.of(path)
        stand_ins = stand_ins or StandIns()
        self.configuration = read_configuration(
            self.layout.root, env_files, given=stand_ins.variables
        )
        self.settings = settings = self.configuration.settings
        if state is None:
            self.database = open_database(settings.state_url, settings.root)
        else:
            self.database = open_database(os.fspath(state), Path.cwd() if state else None)
        self._own_files: OwnFiles | None = None
        self.surroundings = Surroundings(
            settings, self.configuration.variables, self._find_own_files, stand_ins
        )
        largest_payload = 2 * settings.limits.max_output_bytes
        self.audit = AuditLog(self.database, self.surroundings.masker, largest_payload)
        self._python = PythonCode(self.layout, settings.policy.workspace)
        self._given = list(tools)
        catalog = self._load() if with_tools else Catalog()
        self.pipeline = Pipeline(catalog, self.surroundings, self.database, self.audit)
        self.desk = Desk(self.database, self.audit)
        self.proposals = Proposals(self.database, self.audit, settings)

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
            self.catalog, self.configuration, whole_project=whole, progress=progress
        )

    async def test(
        self, names: Sequence[str] = (), progress: Progress | None = None, *, live: bool = False
    ) -> list[PassOutcome]:
        own = [tool for tool in self.catalog.tools if tool.kind != "built-in"]
        chosen = [self.tool(name) for name in names] or own
        outcomes = []
        for tool in {tool.name: tool for tool in chosen}.values():
            if progress:
                progress(tool.name)
            outcomes.append(await run_local_pass(self.pipeline, tool, live=live))
        return outcomes

    async def publish(
        self,
        names: Sequence[str] = (),
        progress: Progress | None = None,
        *,
        live: bool = False,
        untested: bool = False,
    ) -> list[PassOutcome]:
        """Test the tools, and publish those that pass."""
        from toolcrib.authoring.publish import record_passes

        tested = await self.test(names, progress, live=live)
        outcomes = [
            each if each.passed is not None else without_tests(each, untested) for each in tested
        ]
        passed = [self.tool(outcome.name) for outcome in outcomes if outcome.passed]
        if passed and self.layout.root is not None:
            await asyncio.to_thread(record_passes, self.layout.root, passed, self.settings.limits)
            self.pipeline.catalog = await asyncio.to_thread(self._load)
        return outcomes

    async def accept_proposal(
        self, proposal_id: str, caller: Caller, reason: str | None, *, with_grants: bool
    ) -> dict[str, Any]:
        """Add it, and publish it if it passed with nothing. Otherwise it stays a draft."""
        accepted = await self.proposals.accept(
            proposal_id, self.catalog, caller, reason, with_grants=with_grants
        )
        self.pipeline.catalog = await asyncio.to_thread(self._load)
        if accepted["passed"]:
            await self.publish([accepted["name"]])
        tool = self.tool(accepted["name"])
        return accepted | {"state": str(tool.state), "reason": tool.reason}

    async def audit_records(self, limit: int | None) -> list[dict[str, Any]]:
        """Prunes first, so that a project that is no longer called still keeps its retention."""
        if self.database.exists:
            self.pipeline.housekeeping.start_if_due()
            await self.pipeline.housekeeping.finish()
        return await self.audit.latest(limit)

    async def aclose(self) -> None:
        try:
            await self.pipeline.in_flight.drained()
            await self.pipeline.housekeeping.finish()
            await self.surroundings.aclose()
        finally:
            self._python.close()
            await asyncio.to_thread(self.audit.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.aclose()

    def _find_own_files(self) -> OwnFiles:
        from toolcrib.sandbox.files.own import own_files

        if self._own_files is None:
            assert self.layout.root is not None
            variables = self.configuration.variables
            sources = {tool.source.path for tool in self.catalog.tools if tool.source.path}
            sources |= set(self.settings.asset_roots)
            secrets = [*variables.files, *variables.folders]
            self._own_files = own_files(self.layout.root, sources, self.database.path, secrets)
        return self._own_files

    def _load(self) -> Catalog:
        assembler = Assembler(self.configuration, Lock.read(self.layout.root), self._python)
        return load_catalog(
            self.layout, assembler, self._given, ProposeHandler(self.database, assembler)
        )
