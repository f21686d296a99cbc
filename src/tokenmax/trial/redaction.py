"""Keeps the values of credentials out of every file that a run leaves."""

import json
import re
from collections.abc import Callable, Iterator, Mapping

from tokenmax.headless import launch
from tokenmax.trial.order import Order

SECRET_NAME = re.compile("key|token|secret|passw|auth|credential|header", re.IGNORECASE)
URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,256}:)[^\s/@]{1,256}@")
# Hiding a short value such as "true", or the name of a variable, would only garble the logs.
NO_SECRET = re.compile(r".{0,7}|[A-Z]+(_[A-Z]+)+")


def redactor(order: Order, host_env: Mapping[str, str]) -> Callable[[str], str]:
    launcher = launch.launcher(order.trial.agent)
    passed = (*launcher.KEY_VARIABLES, *launcher.PROVIDER_VARIABLES, *order.trial.pass_env)
    variables = [(name, host_env.get(name, "")) for name in passed]
    variables += [*order.arm.env.items(), *_texts(order.arm.settings)]
    secrets = {
        spelling: f"[{name}]"
        for name, value in variables
        if not NO_SECRET.fullmatch(value.strip())
        and (SECRET_NAME.search(name) or name in order.trial.pass_env)
        for spelling in (value.strip(), json.dumps(value.strip())[1:-1])
    }

    def redact(text: str) -> str:
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, secrets[secret])
        return URL_PASSWORD.sub(r"\1[password]@", text)

    return redact


def _texts(settings: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, str):
            yield name, value
        elif isinstance(value, Mapping):
            yield from _texts(value)
