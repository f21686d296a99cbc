"""A model on loopback that asks for some shell commands, and keeps what it was sent."""

import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Self

from tokenmax.headless.apis import APIS, Api
from tokenmax.headless.apis.wire import HttpReply, failure, new_id
from tokenmax.headless.script import Call, RawRequest, Say, Shell, Usage, usage_by_size

# The shell tools of an agent that speaks every provider's format.
PLAIN_SHELLS = ("bash", "shell")


class ScriptedModel:
    """Serves while it is open as a context manager. Its requests stay readable afterwards."""

    apis = APIS

    def __init__(self, commands: Iterable[str]) -> None:
        self.requests: list[RawRequest] = []
        self._waiting = list(map(Shell, commands))
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @property
    def tool_results(self) -> list[str]:
        """Each tool output once, as first sent, although every request repeats the history."""
        first_seen: dict[str, str] = {}
        for request in self.requests:
            for call_id, text in request.tool_results.items():
                first_seen.setdefault(call_id, text)
        return list(first_seen.values())

    def answer(self, path: str, raw: bytes) -> HttpReply:
        api = next((api for api in self.apis if path.endswith(api.PATH_ENDS)), None)
        if api is None:
            return failure(404, f"The scripted model does not serve {path}.")
        try:
            request = api.read(path, json.loads(raw), len(raw))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return failure(400, f"The scripted model cannot read this request: {error!r}.")
        with self._lock:
            self.requests.append(request)
            return self.respond(api, path, request)

    def respond(self, api: Api, path: str, request: RawRequest) -> HttpReply:
        # Agents make side requests without tools (a title, a summary), which get no tool call.
        step = self._waiting.pop(0) if self._waiting and request.tools else Say("Done.")
        return spoken(api, path, request, step, usage_by_size(request, step))


def spoken(
    api: Api, path: str, request: RawRequest, step: Shell | Call | Say, usage: Usage
) -> HttpReply:
    if isinstance(step, Shell):
        plain = next((name for name in PLAIN_SHELLS if name in request.tools), None)
        step = Call(plain, {"command": step.command}) if plain else api.shell_call(request, step)
    return api.reply(path, request, step, usage)


# Not HTTPServer, which looks up its own host name when it starts.
class _Server(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # an agent that ran out of time is killed mid-request
            super().handle()

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.model.answer(self.path.partition("?")[0], raw)
        body = reply.body.encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("request-id", new_id("req"))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """The requests are the log."""
