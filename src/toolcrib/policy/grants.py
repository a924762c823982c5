"""What the operator's grants give one tool."""

import json
from collections.abc import Callable, Collection, Iterable

from toolcrib.core.placeholders import placeholders
from toolcrib.core.settings import Grant
from toolcrib.policy.globs import matches_name, matches_path


def covers(grant: Grant, name: str, file: str) -> bool:
    """A grant with both `tools` and `files` reaches only the tools that fit both."""
    if grant.tools and not matches_name(name, grant.tools):
        return False
    return not grant.files or any(matches_path(file, p.removeprefix("./")) for p in grant.files)


def granted_to(name: str, file: str, grants: Iterable[Grant]) -> Grant:
    covering = [grant for grant in grants if covers(grant, name, file)]
    return Grant(secrets=tuple(secret for grant in covering for secret in grant.secrets))


def grant_line(tool: str, key: str, value: object) -> str:
    """The lines of toolcrib.toml that would allow something, for an error message."""
    return f"[[grants]] tools = {_toml(tool)}, {key} = {_toml(value)}"


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def missing_variables(
    tool: str,
    templates: Iterable[str],
    grant: Grant,
    plain: Collection[str],
    is_set: Callable[[str], bool],
) -> list[str]:
    """Each variable that the tool needs and cannot resolve, with the remedy."""
    missing = {}
    for name, has_default in (used for template in templates for used in placeholders(template)):
        if name not in plain and name not in grant.secrets:
            if has_default and not is_set(name):
                continue
            missing[name] = (
                f"{name} is not granted to it. For a secret, add to toolcrib.toml: "
                f"{grant_line(tool, 'secrets', [name])}. A plain value goes in [variables.values]."
            )
        elif not has_default and not is_set(name):
            missing[name] = f"{name} is unset or blank. Set it in the environment or [variables]."
    return list(missing.values())
