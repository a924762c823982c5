"""A steady, mixed stream of calls, from clients that repeat themselves and sometimes vanish."""

import asyncio
import random
import time

WORKFLOW = "workflow.run.fulfil"
WRITE_PATHS = {
    "charge": ["/charge"],
    "script": ["/script"],
    "up.write": ["/upstream/write"],
    WORKFLOW: ["/reserve", "/ship"],
}
MIX = {"charge": 6, "script": 2, "up.write": 3, WORKFLOW: 2, "look": 3, "edition": 3, "detach": 1}
WAYS = {"rest": 5, "mcp": 4, "session": 1}

_REPEATS = (0, 0, 1, 2)
_VANISHING = 0.08


async def run(clients, fleet, seed, seconds, rate):
    """Arrivals do not wait for answers, so a stalled server meets a growing queue."""
    dice, began = random.Random(f"{seed} load"), time.monotonic()

    async def call(pause, index, *details):
        await asyncio.sleep(pause)
        is_up = fleet.servers[index].process.returncode is None  # as a load balancer would know
        await clients.call(fleet.servers[index if is_up else 0], *details)

    async with asyncio.TaskGroup() as calls:
        due, number = 0.0, 0
        while due < seconds:
            await asyncio.sleep(began + due - time.monotonic())
            tool, number = _pick(dice, MIX), number + 1
            for repeat in range(1 + dice.choice(_REPEATS) * 2 * (tool in WRITE_PATHS)):
                # A repeat races the first call, or comes after a fault has had time to strike it.
                pause = dice.choice((0, dice.uniform(0, 6))) if repeat else 0
                vanish_after = dice.uniform(0.005, 0.1) if dice.random() < _VANISHING else None
                index, way = dice.randrange(len(fleet.servers)), _pick(dice, WAYS)
                calls.create_task(call(pause, index, tool, f"o{number}", way, vanish_after))
                due += dice.expovariate(rate)


def _pick(dice, weights):
    return dice.choices(list(weights), list(weights.values()))[0]
