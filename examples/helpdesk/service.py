"""A small ticket service, standing in for a team's internal API."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "only-for-this-example"
OPEN_QUEUES = ("network", "payments")


class Tickets(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        fields = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        queue = self.path.split("/")[2]
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.answer(401, {"error": "unknown token"})
        elif queue not in OPEN_QUEUES:
            self.answer(409, {"error": f"the queue '{queue}' takes no tickets"})
        else:
            number = f"T-{len(self.server.tickets) + 1}"
            ticket = {"id": number, "state": "open", "queue": queue, "shard": 3, **fields}
            self.server.tickets[number] = ticket
            self.answer(201, {"data": ticket})

    def do_GET(self) -> None:
        ticket = self.server.tickets.get(self.path.rpartition("/")[2])
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.answer(401, {"error": "unknown token"})
        else:
            self.answer(
                *((200, {"data": ticket}) if ticket else (404, {"error": "no such ticket"}))
            )

    def answer(self, status: int, body: dict) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_arguments: object) -> None:
        """Keep the demo's output clean."""


def ticket_service(port: int = 0) -> ThreadingHTTPServer:
    server = ThreadingHTTPServer(("127.0.0.1", port), Tickets)
    server.tickets = {}
    return server


if __name__ == "__main__":
    ticket_service(int(sys.argv[1]) if sys.argv[1:] else 8642).serve_forever()
