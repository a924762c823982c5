"""A project, its lock file and its state, all as toolcrib 0.1.0 wrote them, must go on working.

Never remake these files. If a test here fails, the change needs a migration.
"""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from toolcrib import Caller

HERE = Path(__file__).parent
SAM = Caller("sam")
KIMS_TOKEN = "tcrib_xA-fM7UzwqnYZsRNLhV--ZTwXI9njqUYTdFO7L8VFAU"  # good for this state alone


@pytest.fixture
def stored(project):
    shutil.copytree(HERE / "project", project.root, dirs_exist_ok=True)
    with contextlib.closing(sqlite3.connect(project.write(".toolcrib/state.db", b""))) as state:
        state.executescript((HERE / "state.sql").read_text("utf-8"))
    return project


async def test_every_kind_of_file_keeps_its_pass_and_sign_off(stored):
    """The settings serve no tool without both."""
    async with stored.open() as runtime:
        states = {tool["name"]: tool["state"] for tool in runtime.describe()}
        outputs = [
            (await runtime.call(name, arguments)).output
            for name, arguments in [
                ("add", {"a": 1, "b": 2}),
                ("reverse", {"text": "ab"}),
                ("shout", {"text": "ab"}),
            ]
        ]
    assert states.pop("stars") == "disabled"
    assert set(states.values()) == {"active"}
    assert states.keys() >= {"pay", "reserve", "command.run.review", "workflow.run.order"}
    assert outputs == [3, "ba", "AB"]


async def test_a_claim_still_stops_a_repeat(stored):
    async with stored.open() as runtime:
        repeat = await runtime.call("reserve", {"sku": "A"})
    assert (repeat.replayed, repeat.output) == (True, "3dd94ad6-6615-4f54-a194-c33e1096ccbf")


async def test_a_token_decides_the_approvals_and_the_workflow_resumes(stored):
    async with stored.open() as runtime:
        for request in await runtime.approvals.list():
            await runtime.approvals.approve(request.id, token=KIMS_TOKEN)
        paid = await runtime.call("pay", {"item": "lunch"}, caller=SAM)
        order = await runtime.call("workflow.run.order", {"sku": "B"}, caller=SAM, key="order-1")
        called = [record["tool_name"] for record in await runtime.audit_records()]
    assert paid.output == {"paid": "lunch"}
    assert order.output == {"paid": "608f7e39-e7b6-4592-860f-12689cc10d26"}
    assert called[-3:] == ["pay", "pay", "workflow.run.order"]  # `reserve` was not called again


def test_the_audit_chain_holds_and_grows(stored):
    assert stored.call("add", {"a": 1}).ok
    verdict = stored.cli("audit", "verify", "--json").json
    assert (verdict["ok"], verdict["problems"], verdict["writers"]) == (True, [], 8)
    assert {"text": "héllo"} in [record["args"] for record in stored.audit()]
