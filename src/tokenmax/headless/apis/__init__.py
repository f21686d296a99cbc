"""The providers' wire formats, as far as the agents use them. Each module is an `Api`."""

from typing import Protocol

from tokenmax.headless.apis import anthropic, gemini, responses
from tokenmax.headless.apis.wire import HttpReply
from tokenmax.headless.script import Call, Json, RawRequest, Say, Shell, Usage


class Api(Protocol):
    PATH_ENDS: tuple[str, ...]

    def read(self, path: str, body: Json, size: int) -> RawRequest: ...

    def shell_call(self, request: RawRequest, step: Shell) -> Call: ...

    def reply(
        self, path: str, request: RawRequest, step: Call | Say, usage: Usage
    ) -> HttpReply: ...


APIS: tuple[Api, ...] = (anthropic, responses, gemini)
