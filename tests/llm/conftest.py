import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner
from support import Ran

from mlrepromutate.cli.app import app
from mlrepromutate.model.errors import MLReproMutateError


class _Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        reply = self.server.reply(request) if callable(self.server.reply) else self.server.reply
        status, content = (reply, "") if isinstance(reply, int) else (200, reply)
        message = {"role": "assistant", "content": content, **self.server.message}
        choice = {"index": 0, "message": message, "finish_reason": self.server.finish}
        body = json.dumps(
            {"id": "1", "object": "chat.completion", "created": 1, "choices": [choice]}
        ).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """A chat endpoint on loopback. `reply` is a text, an HTTP status, or a function of the request."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Chat) as chat:
        chat.reply, chat.requests = "Your refund is on its way.", []
        chat.message, chat.finish = {}, "stop"
        chat.url = f"http://127.0.0.1:{chat.server_port}/v1"
        threading.Thread(target=chat.serve_forever, args=(0.01,), daemon=True).start()
        yield chat
        chat.shutdown()


@pytest.fixture
def cli(project, monkeypatch):
    """Runs a command in this process, so that LiteLLM is imported once for all tests."""
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("MLREPROMUTATE_ALLOW_WRITE", str(project.elsewhere))

    def invoke(*arguments):
        done = CliRunner().invoke(app, list(map(str, arguments)))
        if isinstance(done.exception, MLReproMutateError):
            return Ran(2, f"{done.output}error: {done.exception}", None)
        if not isinstance(done.exception, SystemExit | None):
            raise done.exception
        ran = Ran(done.exit_code, done.output, None)
        ran.stdout = done.stdout
        return ran

    return invoke
