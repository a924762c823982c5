"""The project under load: one tool of each kind."""

import json
import secrets
import sys
from pathlib import Path

from support import ProjectFolder, takes

from .backend import SLOTS, UPSTREAM_SLOTS

SECRET = secrets.token_hex(16)
ENVIRONMENT = {"SOAK_KEY": SECRET}
SLA_MS = 2000

_ORDER = takes(["order"], order="string")
_AUTH = {"bearer": "${SOAK_KEY}"}
_KEYED = {"key": ["order"], "scope": "global"}


def build(root, backend):
    project = ProjectFolder(root)
    upstream = [sys.executable, str(Path(__file__).with_name("upstream.py")), backend.url]
    project.configure(f"""
        [limits]
        max_concurrency = {SLOTS}
        timeout_ms = {SLA_MS}
        [upstreams.up]
        command = {json.dumps(upstream)}
        env = {{KEY = "${{SOAK_KEY}}"}}
        max_concurrency = {UPSTREAM_SLOTS}
        [tools."up.meet"]
        sla_ms = 15000
        [[grants]]
        tools = "*"
        private = "{backend.host}"
        secrets = ["SOAK_KEY"]
        unconfined = true
    """)
    for command in (["import", "mcp", "up"], ["publish", "--untested"]):
        done = project.cli(*command, env=ENVIRONMENT)
        assert done.code == 0, done.stderr

    def http(name, method, **keys):
        run = {"http": {"method": method, "url": f"{backend.url}/{name}", "auth": _AUTH}}
        project.contract(name, request=_ORDER, run=run, **keys)

    http("charge", "POST", idempotency=_KEYED, retry={"backoff_ms": 20})
    http("reserve", "POST")
    http("ship", "POST")
    http("look", "GET", retry={"max_attempts": 2, "backoff_ms": 20})
    http("meet", "GET", sla_ms=15000)
    script = f"""
        console.log(key);
        const reply = await fetch("{backend.url}/script", {{
            method: "POST", headers: {{Authorization: key}}, body: JSON.stringify({{order}})}});
        if (reply.status === 429) return "busy";
        return {{key, reply: await reply.json()}};
    """
    project.contract(
        "script",
        request=_ORDER,
        run={"javascript": script, "variables": {"key": "${SOAK_KEY}"}},
        capabilities={"hosts": [backend.host]},
        effect="write",
    )
    helper = "(setsid sleep 600 &); sleep 0.1; echo $KEY"
    run = {"command": ["sh", "-c", helper, "{{order}}"], "env": {"KEY": "${SOAK_KEY}"}}
    project.contract("detach", request=_ORDER, run=run)
    steps = [
        {"id": "reserve", "tool": "reserve", "inputs": {"order": "input:order"}},
        {"id": "ship", "tool": "ship", "inputs": {"order": "input:order"}},
    ]
    steps[1]["depends_on"] = ["reserve"]
    project.write("workflows/fulfil.yaml", {"request": _ORDER, "steps": steps})
    write_edition(project, 0)
    return project


def write_edition(project, number):
    """A Python function whose answer tells which edit a server has loaded."""
    source = f"""
        import time

        from toolcrib import tool

        @tool(effect="read")
        def edition(order: str) -> int:
            "Say which edit this is."
            time.sleep(0.02)
            return {number}
    """
    project.write("tools/edition.py", source)
