"""An MCP server on stdio that passes each call to the mock, and misbehaves as the reply says."""

import json
import os
import sys
import threading
import urllib.request

ORDER = {"type": "object", "properties": {"order": {"type": "string"}}}
TOOLS = [{"name": name, "inputSchema": ORDER} for name in ("write", "meet")]
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "soak", "version": "1"},
}
printing = threading.Lock()


def say(line):
    with printing:
        print(line, flush=True)


def answer(request, **outcome):
    say(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}))


def call(request):
    params = request["params"]
    url, body = f"{sys.argv[1]}/upstream/{params['name']}", json.dumps(params["arguments"])
    with urllib.request.urlopen(url, body.encode()) as reply:
        told = json.load(reply)
    match told.pop("then", None):
        case "die":
            print(f"Dying, with the key {os.environ['KEY']}", file=sys.stderr, flush=True)
            os._exit(3)
        case "babble":
            say('{"jsonrpc": "2.0", "id": ')
        case "complain":
            answer(request, error={"code": -32603, "message": f"Bad key {os.environ['KEY']}"})
        case "ignore":
            pass
        case _:
            answer(request, result={"content": [{"type": "text", "text": json.dumps(told)}]})


for line in sys.stdin:
    request = json.loads(line)
    match request.get("method"):
        case "initialize":
            answer(request, result=HELLO)
        case "tools/list":
            answer(request, result={"tools": TOOLS})
        case "tools/call":
            threading.Thread(target=call, args=(request,), daemon=True).start()
        case _ if "id" in request:
            answer(request, error={"code": -32601, "message": "No such method"})
