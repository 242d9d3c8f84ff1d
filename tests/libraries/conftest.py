"""A server on loopback that takes the place of hubs and trackers, and notes what it is sent."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Request:
    method: str
    path: str
    body: str = field(repr=False)


class Mock(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        # By a part of the path or body: bytes, or a value to send as JSON. Anything else is a 404.
        self.answers = {}

    @property
    def sent(self):
        """All requests but those that read from the mock itself."""
        return [one for one in self.requests if one.method not in ("GET", "HEAD") or one.path[0] != "/"]


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode(errors="replace")
        self.server.requests.append(Request(self.command, self.path, body))
        found = [answer for part, answer in self.server.answers.items() if part in self.path + body]
        content = (
            found[0] if found and isinstance(found[0], bytes) else json.dumps((found or [{}])[0]).encode()
        )
        self.send_response(200 if found else 404)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Type", "application/json")
        self.send_header("ETag", '"abc"')
        self.send_header("X-Repo-Commit", "b" * 40)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = respond

    def log_message(self, *_):
        pass


@pytest.fixture
def server(project):
    """It is also the clients' proxy, so that a request for any other host ends here too."""
    with Mock() as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        project.env = {name: value for name, value in project.env.items() if not name.startswith("HF_")}
        for name, value in (("http", mock.address), ("https", mock.address), ("no", "127.0.0.1")):
            project.env |= {f"{name}_proxy": value, f"{name.upper()}_PROXY": value}
        project.env["HOME"] = str(project.elsewhere)
        yield mock
        mock.shutdown()


@pytest.fixture
def printed(project):
    """Runs a script as any question would, and gives what it printed."""

    def run(script, python="python", fails=False):
        execution = project.write({"a.py": script}).run_once(f"{python} a.py").execution
        assert execution.passed != fails, execution.stdout + execution.stderr
        return execution.stderr if fails else execution.stdout

    return run
