"""Compares a project with an earlier state of it, in every environment."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from toolcrib.authoring.review.changes import Change, Verdicts
from toolcrib.authoring.review.checkout import old_side
from toolcrib.authoring.review.settings_changes import grant_changes, settings_changes
from toolcrib.authoring.review.tool_changes import text_changes, tool_changes
from toolcrib.core.errors import ProjectError
from toolcrib.documents.settings import overlay, read_as_written

Table = Mapping[str, Any]

_LONGEST_LOAD_S = 120
# All that a child inherits: enough to start Python, and no secret.
_INHERITED = (
    *("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "TEMP", "SYSTEMROOT", "USERPROFILE", "APPDATA"),
    *("PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH"),
)
_ORDER = ("breaking", "widens", "compatible")
_BASE = ""


def diff(old: str, root: Path) -> list[Change]:
    with tempfile.TemporaryDirectory(prefix="toolcrib-diff-") as folder:
        scratch = Path(folder).resolve()
        sides = {f"In '{old}': ": old_side(old, root, scratch), "": root}
        written = [_written(label, side) for label, side in sides.items()]
        names = sorted({_BASE, *(name for each in written for name in each.get("env", {}))})
        tables = [{name: _in_environment(each, name) for name in names} for each in written]
        with ThreadPoolExecutor() as pool:
            answers = (scratch / "old.json", scratch / "new.json")
            before, after = pool.map(_snapshots, sides, sides.values(), tables, answers)
    found = {
        name: dict.fromkeys(compare(before[name], after[name], tables[0][name], tables[1][name]))
        for name in names
    }
    changes = list(found.pop(_BASE))
    changes += [
        replace(change, detail=f"[env.{name}] {change.detail}")
        for name, own in found.items()
        for change in own
        if change not in changes
    ]
    return sorted(changes, key=lambda each: (_ORDER.index(each.change), each.tool or ""))


def compare(old: Table, new: Table, old_settings: Table, new_settings: Table) -> Iterator[Change]:
    for verdict in (*settings_changes(old_settings, new_settings), *_shared_changes(old, new)):
        yield Change(None, *verdict)
    for name in sorted({*old["tools"], *new["tools"]}):
        before, after = old["tools"].get(name), new["tools"].get(name)
        verdicts = list(tool_changes(before, after))
        if after is not None:
            files = (before["file"] if before else None, after["file"])
            verdicts += grant_changes(name, files, old_settings, new_settings)
            if name in old["locked"] and name not in new["locked"]:
                verdicts.append(("widens", "its pass left toolcrib.lock, so edits go unchecked"))
        yield from (Change(name, *verdict) for verdict in verdicts)


def _shared_changes(old: Table, new: Table) -> Verdicts:
    for file in sorted(new["python"]):
        if old["python"].get(file) != new["python"][file]:
            yield "widens", f"{file}: Python is new or changed, which no rule can judge: read it"
    for file in sorted(old["python"].keys() - new["python"].keys()):
        yield "breaking", f"{file} is gone or no longer loaded, and other code may import it"
    for name in sorted({*old["texts"], *new["texts"]}):
        for kind, detail in text_changes(old["texts"].get(name), new["texts"].get(name)):
            yield kind, f"{name}: {detail}"


def _written(label: str, root: Path) -> dict[str, Any]:
    try:
        return read_as_written(root)
    except ProjectError as error:
        raise ProjectError(f"{label}{error}") from None


def _in_environment(written: Table, name: str) -> dict[str, Any]:
    base = {key: value for key, value in written.items() if key != "env"}
    return overlay(base, written.get("env", {}).get(name, {}))


def _snapshots(label: str, root: Path, environments: Table, answer: Path) -> Table:
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    if "PYTHONPATH" in os.environ:
        places = os.environ["PYTHONPATH"].split(os.pathsep)
        variables["PYTHONPATH"] = os.pathsep.join(str(Path(each).absolute()) for each in places)
    module = "toolcrib.authoring.review.snapshot"
    try:
        # What the project's Python prints is dropped, since it may hold a secret.
        done = subprocess.run(
            [sys.executable, "-B", "-P", "-m", module, str(root), str(answer)],
            input=json.dumps(environments, default=str).encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=answer.parent,
            env=variables | {"PYTHONHASHSEED": "0"},
            timeout=_LONGEST_LOAD_S,
        )
    except subprocess.TimeoutExpired:
        raise ProjectError(
            f"{label}Loading the tools took over {_LONGEST_LOAD_S} s. "
            "Look for Python that waits while it is imported."
        ) from None
    if not answer.exists():
        raise ProjectError(
            f"{label}The process that loads the tools ended with status {done.returncode}. "
            "Run `toolcrib check` there to see why."
        )
    result = json.loads(answer.read_text("utf-8"))
    if "error" in result:
        raise ProjectError(f"{label}{result['error']}")
    return dict(result["snapshots"])
