"""A stand-in for wandb's server, on loopback. It answers the few GraphQL queries that a view and an agent make."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

VIEWER = {"id": "1", "entity": "ana", "username": "ana", "flags": "{}", "teams": {"edges": []}}


@contextmanager
def wandb_server(answers):
    """Yields its address and the requests so far. `answers` gives a function of the variables for a query's field."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}")
            requests.append(request)
            query = request.get("query", "")
            matches = [answer for field, answer in answers.items() if re.search(rf"\b{field}\(", query)]
            reply = matches[0](request.get("variables")) if matches else {"data": {"viewer": VIEWER}}
            body = json.dumps(reply).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *given):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()
