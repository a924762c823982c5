"""Binds a contract to its `run.command`, or to a shell script."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from toolcrib.core.capabilities import Effect
from toolcrib.core.contract import Contract, ContractError
from toolcrib.core.findings import Finding
from toolcrib.core.names import did_you_mean
from toolcrib.core.placeholders import placeholders
from toolcrib.core.templates import as_text, names_in
from toolcrib.core.tool import Need
from toolcrib.core.values import Location, names
from toolcrib.kinds.declaration import Binding, Site
from toolcrib.kinds.process.command_line import CommandLine
from toolcrib.kinds.process.confining import Terms, terms_at
from toolcrib.kinds.process.handler import CommandHandler
from toolcrib.kinds.process.interpreters import UnsafeError
from toolcrib.policy.globs import literal
from toolcrib.sandbox.files.places import base_folder
from toolcrib.sandbox.process import system
from toolcrib.sandbox.process.launch import search_path
from toolcrib.schema.walk import declared_properties

_COMMAND = ("run", "command")
_OUTPUT = {
    "type": "object",
    "required": ["exit_code", "stdout", "stderr"],
    "properties": {
        "exit_code": {"type": "integer"},
        "stdout": {"type": "string"},
        "stderr": {"type": "string"},
    },
}


def bind_command(contract: Contract, site: Site) -> Binding:
    assert contract.run is not None
    return _bind([as_text(each) for each in contract.run["command"]], contract, site, _COMMAND)


def bind_shell(script: str, contract: Contract, site: Site) -> Binding:
    """`run`, if the contract has one, may give `cwd`, `env` and `allow_options`."""
    shell = "bash" if shutil.which("bash", path=system.PATH) else "sh"
    return _bind([shell, "-c", "--", script], contract, site, ())


def _bind(elements: Sequence[str], contract: Contract, site: Site, where: Location) -> Binding:
    run, terms = contract.run or {}, terms_at(site)
    if contract.isolate:
        raise ContractError(("isolate",), "This is for Python functions alone.")
    if contract.credentials:
        message = "A process makes its own requests. Hand it the secret in run.env."
        raise ContractError(("credentials",), message)
    if contract.idempotency.header:
        message = "A process makes its own requests, so no header can be added to them."
        raise ContractError(("idempotency", "header"), message)
    line = _command_line(elements, contract, where)
    env, cwd = _environment(run), _folder(run, site)
    needs = (*terms.needs, *_needs(line, env, cwd, contract, site, terms))
    contract = terms.with_network(contract)
    asked = contract.capabilities
    can_write = asked.write or any(path.can_write for path in site.grant.paths)
    only_reads = not (terms.is_unconfined or asked.uses_network or can_write)
    response = contract.response or (_OUTPUT if contract.select is None else None)
    return Binding(
        CommandHandler(line, env, cwd, terms, list(_remarks(line, site, where))),
        replace(contract, response=response),
        Effect.READ if only_reads else Effect.WRITE,
        is_unconfined=terms.is_unconfined,
        needs=needs,
    )


def _command_line(elements: Sequence[str], contract: Contract, where: Location) -> CommandLine:
    if not elements[0] or any("\0" in element for element in elements):
        raise ContractError(where, "A command needs a program, and cannot hold a NUL character.")
    allowed = names((contract.run or {}).get("allow_options"))
    try:
        line = CommandLine(elements, allowed, has_arguments=where != _COMMAND)
    except UnsafeError as error:
        raise ContractError(where, str(error), "COMMAND_UNSAFE") from None
    declared = declared_properties(contract.request)
    for name in line.names:
        if name not in declared and name.partition(".")[0] not in declared:
            hint = did_you_mean(name, declared) or " Declare it in request, or write \\{{ for text."
            raise ContractError(where, f"{{{{{name}}}}} is not an argument.{hint}")
    used = {*line.names, *(name.partition(".")[0] for name in line.names)}
    for name in allowed:
        if name not in used:
            message = f"The command has no {{{{{name}}}}}.{did_you_mean(name, used)}"
            raise ContractError(("run", "allow_options"), message)
    return line


def _environment(run: Mapping[str, Any]) -> dict[str, str]:
    env = {name: as_text(value) for name, value in run.get("env", {}).items()}
    for name, text in env.items():
        if names_in(text):
            message = "These values are fixed. Put the placeholder in the command."
            raise ContractError(("run", "env", name), message)
    return env


def _folder(run: Mapping[str, Any], site: Site) -> Path | None:
    written, workspace = run.get("cwd"), site.settings.policy.workspace
    if written is None:
        return None
    if names_in(written) or placeholders(written):
        raise ContractError(("run", "cwd"), "The folder is fixed: it cannot hold a placeholder.")
    if workspace is None and not written.startswith(("/", "~")):
        raise ContractError(("run", "cwd"), "No project is open, so give an absolute path.")
    return base_folder(workspace or Path("/"), written)


def _needs(
    line: CommandLine,
    env: Mapping[str, str],
    cwd: Path | None,
    contract: Contract,
    site: Site,
    terms: Terms,
) -> Iterator[Need]:
    asked, workspace = contract.capabilities, site.settings.policy.workspace
    if asked.uses_network and not site.grant.process_network:
        what = "It declares hosts, and a process gets the whole network (process_network = true)."
        yield Need(what, "process_network", True)
    path = site.expand(env.get("PATH", search_path(terms.confinement.level)))
    if "/" not in line.program and path and not shutil.which(line.program, path=path):
        yield Need(f"'{line.program}' is not in {path}. Install it, or give its full path.")
    if cwd is None or any(cwd.is_relative_to(grant.folder) for grant in site.grant.paths):
        return
    if workspace is None or not cwd.is_relative_to(workspace):
        entry = {"pattern": f"{literal(cwd.as_posix()).rstrip('/')}/**", "access": "read"}
        what = f"Its cwd, {cwd}, is outside the workspace and needs a `paths` grant."
        yield Need(what, "paths", entry)
    elif not asked.uses_files:
        yield Need("Its cwd is in the workspace. Add capabilities: {read: true}.")


def _remarks(line: CommandLine, site: Site, where: Location) -> Iterator[Finding]:
    for name in {name: None for text in line.plain_texts for name, _ in placeholders(text)}:
        message = f"${{{name}}} is passed as that very text. Variables are filled in run.env alone."
        yield site.report("COMMAND_VARIABLE", where, message, "warning")
