"""The operator's settings, as read from `toolcrib.toml`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolcrib.core.limits import Limits

SETTINGS_FILE = "toolcrib.toml"
LOCK_FILE = "toolcrib.lock"
STATE_FOLDER = ".toolcrib"
TOOLS_FOLDER = "tools"


@dataclass(frozen=True, slots=True)
class Grant:
    """What the tools that it names may reach beyond the defaults."""

    tools: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Policy:
    require_pass: bool = False


@dataclass(frozen=True, slots=True)
class Settings:
    root: Path | None = None
    """The project's folder; None when there is no project."""
    environment: str = "dev"
    policy: Policy = field(default_factory=Policy)
    grants: tuple[Grant, ...] = ()
    limits: Limits = field(default_factory=Limits)
    state_url: str = ""
    overrides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The `[tools."name"]` tables."""
