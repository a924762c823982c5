"""Everything that is wrong in a project, found without running any tool."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from toolcrib.catalog import Catalog
from toolcrib.core.findings import Finding
from toolcrib.core.names import did_you_mean
from toolcrib.core.tool import State
from toolcrib.documents.settings import Configuration
from toolcrib.policy.grants import covers


async def check_project(
    catalog: Catalog,
    configuration: Configuration,
    *,
    whole_project: bool,
    progress: Callable[[str], None] | None = None,
) -> list[Finding]:
    findings = [*configuration.warnings, *catalog.findings]
    if whole_project:
        findings += _settings_that_reach_nothing(catalog, configuration)
    for tool in catalog.tools:
        if progress:
            progress(tool.name)
        file, line = tool.source.file, tool.source.line
        for lack in tool.missing:
            findings.append(
                Finding("warning", "MISSING_REQUIREMENTS", file, line, "", lack, tool.name)
            )
        if tool.handler is not None and tool.state is not State.UNAVAILABLE:
            faults = await tool.handler.inspect(configuration.settings.limits)
            findings += [replace(fault, tool=tool.name) for fault in faults]
    return sorted(findings, key=lambda finding: (finding.file, finding.line or 0))


def _settings_that_reach_nothing(
    catalog: Catalog, configuration: Configuration
) -> Iterator[Finding]:
    document, settings = configuration.document, configuration.settings
    names = {tool.name for tool in catalog.tools}
    for name in settings.overrides.keys() - names:
        message = f"No tool has this name, so these keys do nothing.{did_you_mean(name, names)}"
        yield document.finding("UNKNOWN_TOOL", ("tools", name), message)
    for index, grant in enumerate(settings.grants):
        if not any(covers(grant, tool.name, tool.source.file) for tool in catalog.tools):
            message = "This grant matches no tool."
            yield document.finding("GRANT_UNUSED", ("grants", index), message, "warning")
