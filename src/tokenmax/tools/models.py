"""The two ways to ask a model one question: an OpenAI-compatible endpoint, or an agent."""

import http.client
import json
import re
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Mapping

from tokenmax.errors import UserError
from tokenmax.headless import launch
from tokenmax.system.host import Host
from tokenmax.system.processes import scratch_folder

TIMEOUT_SECONDS = 600
MAX_ANSWER_TOKENS = 1024
MAX_REASONING_TOKENS = 16_384  # a model that thinks first is counted for that too
PAUSES = (2, 8, 20, 60)  # seconds before each new try, unless the server names a time
BUSY = (429, 503, 529)
REFUSED = "the model refused to answer"
CUT_OFF = "the reply was cut off at its limit of tokens"
MAX_REPLY_BYTES = 10_000_000
# Code runs to about 4 bytes a token. A server that counts far fewer has dropped some text.
MOST_BYTES_PER_TOKEN = 7
SMALLEST_CONTEXT = 1000
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too (long|large)|maximum number of tokens", re.IGNORECASE
)
_UNSUPPORTED = re.compile("unsupported|not support|deprecated", re.IGNORECASE)


class Unanswered(Exception):
    """The model gave no answer. The message says why."""


class TooLong(Unanswered):
    """The model could not take the whole text."""


def _refusal(message: str) -> Unanswered:
    kind = TooLong if _TOO_LONG.search(message) else Unanswered
    return kind(" ".join(message.split())[:300])


def _complaint(body: bytes) -> str:
    try:
        return str(json.loads(body)["error"]["message"])
    except (ValueError, LookupError, TypeError):
        return body.decode(errors="replace")


def _is_final(reply: bytes) -> bool:
    """An empty account, and one request above the limit per minute, come as a 429 too."""
    return b"insufficient_quota" in reply or bool(_TOO_LONG.search(_complaint(reply)))


def _drop_unsupported(settings: dict[str, int], complaint: str) -> bool:
    """Reasoning models reject both settings, and older servers know only these."""
    name = next((name for name in ("max_tokens", "temperature") if name in complaint), None)
    if name is None or name not in settings or not _UNSUPPORTED.search(complaint):
        return False
    del settings[name]
    if name == "max_tokens":
        settings["max_completion_tokens"] = MAX_REASONING_TOKENS
    return True


class Endpoint:
    def __init__(self, url: str, key: str) -> None:
        try:
            parts = urllib.parse.urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or parts.username or parts.password:
            raise UserError(
                "--endpoint is not a plain http or https address.",
                "Give one such as http://localhost:8080/v1, and any key through --key-env.",
            )
        if not (key.isascii() and key.isprintable()):
            raise UserError("The API key holds a character that no key has.", "Set it again.")
        base = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._url = parts._replace(path=f"{base}/chat/completions").geturl()
        self._key = key
        self._settings: dict[str, dict[str, int]] = {}  # those that each model takes
        is_local = parts.hostname in ("localhost", "127.0.0.1", "::1")
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({} if is_local else None)
        )
        self.name = f"{parts.scheme}://{parts.netloc}"

    def ask(self, model: str, prompt: str) -> str:
        try:
            reply = json.loads(self._post(model, prompt))
            choice = reply["choices"][0]
            message, ending = choice["message"], choice.get("finish_reason")
            refused = message.get("refusal") or ending == "content_filter"
            answer = "" if refused else message["content"] or ""
            counted = int((reply.get("usage") or {}).get("prompt_tokens") or 0)
            answer = answer.strip()
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Unanswered("the reply is not a chat completion") from None
        if SMALLEST_CONTEXT <= counted < len(prompt.encode()) / MOST_BYTES_PER_TOKEN:
            raise TooLong(f"the server cut the text to {counted:,} tokens")
        if refused or ending == "length":
            raise Unanswered(REFUSED if refused else CUT_OFF)
        return str(answer)

    def _post(self, model: str, prompt: str) -> bytes:
        settings = self._settings.setdefault(
            model, {"temperature": 0, "max_tokens": MAX_ANSWER_TOKENS}
        )
        body = {"model": model, "messages": [{"role": "user", "content": prompt}]}
        pauses = list(PAUSES)
        while True:
            try:
                return self._send(body | settings)
            except urllib.error.HTTPError as error:
                reply = error.read(MAX_REPLY_BYTES)
                said = f"HTTP {error.code} {error.reason}: {_complaint(reply)}"
                if error.code in BUSY and pauses and not _is_final(reply):
                    pause, asked = pauses.pop(0), error.headers.get("Retry-After", "")
                    time.sleep(min(int(asked), PAUSES[-1]) if asked.isdecimal() else pause)
                elif not (error.code == 400 and _drop_unsupported(settings, said)):
                    said = said.replace(self._key, "[key]") if self._key else said
                    raise _refusal(said) from None
            except (OSError, http.client.HTTPException) as error:
                raise Unanswered(str(getattr(error, "reason", error))) from None

    def _send(self, body: Mapping[str, object]) -> bytes:
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self._url, json.dumps(body).encode(), headers)
        if self._key:
            # So that a redirect cannot take the key to another host.
            request.add_unredirected_header("Authorization", f"Bearer {self._key}")
        with self._opener.open(request, timeout=TIMEOUT_SECONDS) as response:
            return bytes(response.read(MAX_REPLY_BYTES))


class Agent:
    """Asks in an empty folder and home, with the agent's tools off, so that only the text helps."""

    def __init__(self, host: Host, name: str) -> None:
        self._host, self.name = host, name
        if not host.which(name):
            raise UserError(f"`{name}` is not on PATH.", "Install it, or use --endpoint.")

    def ask(self, model: str, prompt: str) -> str:
        with scratch_folder() as scratch:
            home, empty = scratch / "home", scratch / "empty"
            empty.mkdir()
            job = launch.Job(self.name, prompt, home, empty, model=model, tools="none")
            job = job._replace(timeout=TIMEOUT_SECONDS)
            outcome = launch.run(self._host, job, model_url=None)
        if error := outcome.error:
            for name, value in launch.credentials(self.name, self._host).items():
                error = error.replace(value, f"[{name}]")
            raise _refusal(error)
        return outcome.answer.strip()
