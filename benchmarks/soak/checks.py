"""What must hold after the faults. Each check yields what broke."""

import asyncio
import json
import time
from collections import defaultdict

from .backend import SLOTS, UPSTREAM_SLOTS
from .clients import PATIENCE_SECONDS
from .fleet import usage
from .load import MIX, WORKFLOW, WRITE_PATHS
from .project import ENVIRONMENT, SECRET

_SAYS_UNRECORDED = ("audit_incomplete", "audit-incomplete", "could not be recorded")
_PROMISES_NO_WRITE = {"OVERLOADED", "DEPENDENCY_DOWN", "TIMEOUT", "RATE_LIMITED"}
# Pools of threads and of connections fill up under load, and some stay so.
_ALLOWANCE = {"threads": SLOTS, "descriptors": SLOTS}


async def every_tool_works(clients, server, label, edition):
    for tool in MIX:
        # An upstream that died is tried again after a pause of up to ten seconds.
        for number in range(30 if tool == "up.write" else 1):
            attempt = await clients.call(server, tool, f"{label}-{tool}-{number}")
            if attempt.code == "ok":
                break
            await asyncio.sleep(0.5)
        if attempt.code != "ok":
            yield f"{label}: {tool} does not work: {attempt.code} {attempt.text}"
        elif tool == "edition" and json.loads(attempt.text)["output"] != edition:
            yield f"{label}: edit {edition} is not served: {attempt.text}"


async def slots_are_free(clients, server, label):
    for tool, slots in (("meet", SLOTS), ("up.meet", UPSTREAM_SLOTS)):
        calls = [clients.call(server, tool, f"{label}-{tool}-{n}") for n in range(slots)]
        if failed := [each for each in await asyncio.gather(*calls) if each.code != "ok"]:
            yield f"{label}: {slots} calls of {tool} could not run at once: {failed[0].text}"


def usage_is_back(server, before):
    def excess():
        now = usage(server)
        return [
            f"{kind} went from {before[kind]} to {now[kind]}"
            for kind in now
            if now[kind] > before[kind] + _ALLOWANCE[kind]
        ]

    return _once_settled(excess, 40)  # idle threads retire after thirty seconds


def only_servers_and_upstreams_run(fleet):
    def strays():
        running = fleet.describe_descendants()
        upstreams = [each for each in running if "upstream.py" in each]
        found = [f"a helper is left: {each}" for each in running if "sleep" in each]
        if len(upstreams) > 2 * len(fleet.servers):  # each may have a supervisor
            found.append(f"too many upstreams run: {upstreams}")
        return found

    return _once_settled(strays)


def no_process_is_left(fleet):
    return [f"a process is left: {each}" for each in _once_settled(fleet.describe_descendants)]


def writes_happened_once(attempts, backend):
    for (order, path), count in backend.writes.items():
        if count > 1:
            yield f"{order} reached {path} {count} times"
    by_order = defaultdict(list)
    for attempt in attempts:
        if attempt.tool in WRITE_PATHS:
            by_order[attempt.tool, attempt.order].append(attempt)
    for (tool, order), made in by_order.items():
        arrived = [backend.writes[order, path] for path in WRITE_PATHS[tool]]
        if not all(arrived) and any(a.code == "ok" and "busy" not in a.text for a in made):
            yield f"{order} of {tool} was answered as done, and never arrived"
        if any(arrived) and tool != WORKFLOW and {a.code for a in made} <= _PROMISES_NO_WRITE:
            yield f"{order} of {tool} arrived, though it was answered as not done: {made[0].text}"


def answers_are_recorded(attempts, project):
    with project.database() as database:
        rows = database.execute("SELECT request_id, kind, status FROM audit").fetchall()
    statuses = {request_id: status for request_id, kind, status in rows if kind == "call"}
    intents = {request_id for request_id, kind, _ in rows if kind == "intent"}
    for attempt in attempts:
        if attempt.code in ("(malformed)", "INTERNAL_ERROR"):
            yield f"an answer is no proper result: {attempt}"
        elif attempt.request_id is None or statuses.get(attempt.request_id) == attempt.code:
            continue
        elif not any(words in attempt.text for words in _SAYS_UNRECORDED):
            yield f"an answer has the record {statuses.get(attempt.request_id)}: {attempt}"
        elif attempt.code == "ok" and attempt.request_id not in intents:
            yield f"a write has not even its intent on record: {attempt}"


def patient_clients_are_answered(attempts):
    return [f"no answer in {PATIENCE_SECONDS} s: {a}" for a in attempts if a.code == "(gave up)"]


def state_is_sound(project):
    verified = project.cli("audit", "verify", env=ENVIRONMENT)
    if verified.code:
        yield f"audit verify: {verified.stdout}{verified.stderr}"
    with project.database() as database:
        if (verdict := database.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
            yield f"integrity_check: {verdict}"


def secret_is_kept(attempts, fleet, mock):
    if not any(SECRET in seen.headers.get("authorization", "") for seen in mock.requests):
        yield "the secret never reached the mock, so nothing was shown"
    yield from (f"the secret is in a reply: {each}" for each in attempts if SECRET in each.text)
    for server in fleet.ever:
        yield from (f"the secret is in a log: {e}" for e in server.log if SECRET in str(e))
    for path in fleet.project.root.rglob("*"):
        if path.is_file() and SECRET.encode() in path.read_bytes():
            yield f"the secret is in {path.name}"


def logs_show_no_crash(fleet):
    for server in fleet.ever:
        yield from (f"a log has a traceback: {e}" for e in server.log if "Traceback" in str(e))


def _once_settled(problems, seconds=10):
    deadline = time.monotonic() + seconds
    while (found := problems()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return found
