"""The providers' wire formats, as far as the agents use them. Each module is an `Api`."""

from typing import Protocol

from tokenmax.headless.apis import anthropic, chat, gemini, responses
from tokenmax.headless.apis.wire import Reply
from tokenmax.headless.script import Call, Json, Request, Say, Shell, Usage


class Api(Protocol):
    REPORTS_CACHE_WRITES: bool

    def serves(self, path: str) -> bool: ...

    def read(self, path: str, body: Json, size: int) -> Request: ...

    def shell_call(self, request: Request, step: Shell) -> Call: ...

    def reply(self, path: str, request: Request, step: Call | Say, usage: Usage) -> Reply: ...


_APIS: tuple[Api, ...] = (anthropic, responses, gemini, chat)


def api_for(path: str) -> Api | None:
    return next((api for api in _APIS if api.serves(path)), None)
