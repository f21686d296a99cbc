"""The size of each part of a request."""

import re
from typing import Any, Protocol, cast

from tokenmax import registry
from tokenmax.doctor.session import Session
from tokenmax.headless.script import Json, strings_in
from tokenmax.recipes.visibility import View


class Anatomy(Protocol):
    """An adapter's anatomy.py."""

    SHAPING: tuple[str, ...]  # settings besides the levers' that change the first request
    SKILLS: str  # patterns for the text that lists the skills,
    INSTRUCTIONS: str  # and for the instruction files

    def model(self, view: View) -> str:
        """The user's own, else the agent's default."""

    def system_and_tools(self, body: Json) -> tuple[Any, Any]: ...

    def lever_values(self, body: Json) -> dict[str, Any]:
        """Those that can be read off this request."""


def anatomy(agent: str) -> Anatomy | None:
    return cast(Anatomy | None, registry.find(agent, "anatomy"))


def parts(own: Anatomy, session: Session) -> dict[str, int]:
    """Bytes as sent, which add up to `total`."""
    system, tools = own.system_and_tools(session.request.body)
    prompt = "\n".join(strings_in(system))

    def matched(pattern: str, text: str) -> int:
        return sum(session.real_size(found) for found in re.findall(pattern, text, re.DOTALL))

    within = matched(own.SKILLS, prompt) + matched(own.INSTRUCTIONS, prompt)
    sizes = {
        "system": session.real_size(system) - within,
        "tools": session.real_size(tools),
        "skills": matched(own.SKILLS, session.text),
        "instruction_files": matched(own.INSTRUCTIONS, session.text),
    }
    return sizes | {"other": session.size - sum(sizes.values()), "total": session.size}
