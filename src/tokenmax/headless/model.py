"""A model on loopback that plays a script and keeps a ledger of what it was sent."""

import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Self

from tokenmax.headless.apis import APIS
from tokenmax.headless.apis.wire import HttpReply, failure, new_id
from tokenmax.headless.script import (
    Call,
    Exchange,
    Fail,
    Meter,
    RawRequest,
    Responder,
    ScriptStep,
    Shell,
    Usage,
    play,
    usage_by_size,
)

# The shell tools of an agent that speaks every provider's format.
PLAIN_SHELLS = ("bash", "shell")


class ScriptedModel:
    """Serves while it is open as a context manager. The ledger stays readable afterwards."""

    apis = APIS

    def __init__(
        self, script: Iterable[ScriptStep] | Responder = (), *, usage: Usage | Meter = usage_by_size
    ) -> None:
        self.ledger: list[Exchange] = []
        self._respond = script if callable(script) else play(script)
        self._usage = usage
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
    def requests(self) -> list[RawRequest]:
        return [exchange.request for exchange in self.ledger]

    @property
    def tool_results(self) -> list[str]:
        """Each tool output once, as first sent, although every request repeats the history."""
        first_seen: dict[str, str] = {}
        for request in self.requests:
            for call_id, text in request.tool_results.items():
                first_seen.setdefault(call_id, text)
        return list(first_seen.values())

    @property
    def usage(self) -> Usage:
        return Usage(*map(sum, zip(*(exchange.usage for exchange in self.ledger), strict=True)))

    def answer(self, path: str, raw: bytes) -> HttpReply:
        api = next((api for api in self.apis if path.endswith(api.PATH_ENDS)), None)
        if api is None:
            return failure(404, f"The scripted model does not serve {path}.")
        try:
            request = api.read(path, json.loads(raw), len(raw))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return failure(400, f"The scripted model cannot read this request: {error!r}.")
        with self._lock:
            step = self._respond(request)
            if isinstance(step, Fail):
                self.ledger.append(Exchange(request, step, Usage()))
                return failure(step.status, step.message)
            usage = self._usage(request, step) if callable(self._usage) else self._usage
            if not api.REPORTS_CACHE_WRITES:
                usage = usage._replace(input=usage.input + usage.cache_write, cache_write=0)
            self.ledger.append(Exchange(request, step, usage))
        if isinstance(step, Shell):
            plain = next((name for name in PLAIN_SHELLS if name in request.tools), None)
            step = (
                Call(plain, {"command": step.command}) if plain else api.shell_call(request, step)
            )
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
        """The ledger is the log."""
