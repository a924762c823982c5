"""What every call in a project shares, and the guarded I/O made from it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from toolcrib.core.errors import CallError, Code
from toolcrib.core.files import FileAccess
from toolcrib.core.http import HttpRequest, HttpResponse
from toolcrib.core.settings import Settings
from toolcrib.core.tool import Tool
from toolcrib.documents.variables import Variables
from toolcrib.policy.files import FileReach, OwnFiles
from toolcrib.policy.network import NetworkReach
from toolcrib.sandbox.files.places import Places, base_folder
from toolcrib.sandbox.guard import GuardedCall
from toolcrib.telemetry.events import Events
from toolcrib.telemetry.masking import SecretMasker
from toolcrib.telemetry.screen import Screen

if TYPE_CHECKING:
    from toolcrib.sandbox.http.network import Network


class Surroundings:
    def __init__(
        self, settings: Settings, variables: Variables, own_files: Callable[[], OwnFiles]
    ) -> None:
        self.settings = settings
        self.events = Events()
        self.masker = SecretMasker()
        self.screen = Screen(self.masker, settings.policy.secrets_in_results)
        self._variables = variables
        self._own_files = own_files
        self._network: Network | None = None
        # Known from the start, so that a secret is hidden even from tools that never resolve it.
        for name in {name for grant in settings.grants for name in grant.secrets}:
            self.masker.add(variables.get(name) or "")

    def variable(self, name: str, tool: Tool) -> str | None:
        if name in tool.grant.secrets:
            value = self._variables.get(name)
            self.masker.add(value or "")
            return value
        # A blank plain value must not fall through to a secret of the same name.
        plain = self._variables.plain.get(name, "")
        return plain if plain.strip() else None

    def network_reach(self, tool: Tool) -> NetworkReach:
        return NetworkReach.of(tool, self.settings.policy.network)

    async def send(self, request: HttpRequest, tool: Tool, call: GuardedCall) -> HttpResponse:
        # Imported here, so that a project without network tools never loads an HTTP library.
        from toolcrib.sandbox.http.guarded import send
        from toolcrib.sandbox.http.network import Network

        self._network = self._network or Network(self.settings.policy.network)
        return await send(request, self.network_reach(tool), call, self._network)

    def file_reach(self, tool: Tool, stand_in: Path | None = None) -> tuple[Places, FileReach]:
        policy, asked = self.settings.policy, tool.capabilities.base_path
        root = policy.workspace
        if root is None:
            message = "The tool needs a workspace, and no project folder is open."
            raise CallError(Code.PRECONDITION_FAILED, "missing_requirements", message)
        base = None if asked is None else base_folder(root, asked)
        reach = FileReach(
            tool.name, root, base, tool.grant, policy.sensitive_deny, self._own_files()
        )
        return Places(root, base or root, stand_in), reach

    def file_access(self, tool: Tool, call: GuardedCall, stand_in: Path | None) -> FileAccess:
        from toolcrib.sandbox.files.guarded import GuardedFiles

        asked = tool.capabilities
        places, reach = self.file_reach(tool, stand_in)
        return GuardedFiles(places, reach, call, can_read=asked.read, can_write=asked.write)

    async def aclose(self) -> None:
        await self.events.drained(5)
        if self._network is not None:
            await self._network.aclose()
