"""The scripted model as tests need it: any step, failures, chosen counters, and a ledger."""

from typing import NamedTuple

from tokenmax.headless import model
from tokenmax.headless.apis.wire import failure
from tokenmax.headless.script import Call, RawRequest, Say, Shell, Usage, usage_by_size

WITH_CACHE_WRITES = ("anthropic", "responses")


class Fail(NamedTuple):
    """Answer with an HTTP error."""

    status: int
    message: str


class Exchange(NamedTuple):
    """A line of the ledger. `usage` is what the reply reported."""

    request: RawRequest
    step: Shell | Call | Say | Fail
    usage: Usage


def play(steps):
    """One step for each request, then "Done.". A side request, without tools, gets no call."""
    waiting = list(steps)

    def respond(request):
        if not waiting or (isinstance(waiting[0], Shell | Call) and not request.tools):
            return Say("Done.")
        return waiting.pop(0)

    return respond


class ScriptedModel(model.ScriptedModel):
    """`script` is steps or a function of the request; `usage` counters, or a function of both."""

    def __init__(self, script=(), *, usage=usage_by_size):
        super().__init__(())
        self.ledger = []
        self._next_step = script if callable(script) else play(script)
        self._usage = usage

    @property
    def usage(self):
        return Usage(*map(sum, zip(*(exchange.usage for exchange in self.ledger), strict=True)))

    def respond(self, api, path, request):
        step = self._next_step(request)
        if isinstance(step, Fail):
            self.ledger.append(Exchange(request, step, Usage()))
            return failure(step.status, step.message)
        usage = self._usage(request, step) if callable(self._usage) else self._usage
        if request.api not in WITH_CACHE_WRITES:
            usage = usage._replace(input=usage.input + usage.cache_write, cache_write=0)
        self.ledger.append(Exchange(request, step, usage))
        return model.spoken(api, path, request, step, usage)
