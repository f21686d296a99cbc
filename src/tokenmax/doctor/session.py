"""One run of an agent on a fresh copy of the user's setup."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple, Protocol, cast

from tokenmax import registry
from tokenmax.doctor.instructions import TAG
from tokenmax.doctor.mirror import Mirror
from tokenmax.doctor.settings import require_no_policy
from tokenmax.errors import UserError
from tokenmax.headless import launch
from tokenmax.headless.model import ScriptedModel
from tokenmax.headless.script import RawRequest, strings_in
from tokenmax.hook import table
from tokenmax.recipes.recipe import recipe
from tokenmax.system.host import Host
from tokenmax.system.processes import scratch_folder


class Mirrored(Protocol):
    """An adapter's mirror.py."""

    POLICY_FILES: tuple[str, ...]
    """Patterns below the file system's root."""
    TRUST_STEP: str
    """What the user must do before hooks run; empty if nothing."""

    def copy(self, mirror: Mirror, job: launch.Job) -> launch.Job: ...


def setup(agent: str) -> Mirrored:
    return cast(Mirrored, registry.need(agent, "mirror", "A live check"))


Variant = Literal["as_it_is", "without_ours", "all_trusted"]

SAMPLE_NAME, SAMPLE_TEXT = "tokenmax-sample.txt", "The shell works."
# Each but the first shows the work of the hook of that name.
COMMANDS = {"plain": f"cat {SAMPLE_NAME}"} | {it.title: it.sample for it in table() if it.sample}


class Session(NamedTuple):
    """`text` and `size` are the first request's. `outputs` has each of COMMANDS that was asked."""

    mirror: Mirror
    text: str
    size: int
    outputs: dict[str, str]
    request: RawRequest

    def real_size(self, part: object) -> int:
        """The bytes of a part of the request, as they would be outside the mirror."""
        sent = json.dumps(part, ensure_ascii=False, separators=(",", ":"))
        return len(sent.encode(errors="replace")) - _added(self.mirror, "\n".join(strings_in(part)))


def run_session(
    host: Host,
    agent: str,
    timeout: float,
    variant: Variant,
    adjust: Callable[[Mirror, launch.Job], launch.Job] = lambda _, job: job,
    commands: Mapping[str, str] | None = None,
) -> Session:
    """Raises UserError if the agent cannot be run this way."""
    # The folders' names are of equal length, so they cannot change the size of a request.
    with scratch_folder() as root:
        mirror = Mirror(host, root, with_ours=variant != "without_ours")
        require_no_policy(mirror, setup(agent).POLICY_FILES)
        job = _job(mirror, agent, timeout)
        if variant == "all_trusted":
            job = job._replace(trust_project=True, trust_hooks=True)
        job = adjust(mirror, setup(agent).copy(mirror, job))
        _make_repository(mirror)
        asked = commands
        if asked is None:
            asked = {name: COMMANDS[name] for name in _commands_for(mirror) if mirror.with_ours}
        with ScriptedModel(asked.values()) as model:
            outcome = launch.run(host, job, model_url=model.url)
    first = next((request for request in model.requests if request.tools), None)
    if first is None or outcome.timed_out:
        cause = _real_paths(outcome.error or "It sent no request.", mirror)
        cause += " Raise --timeout, then retry." * outcome.timed_out
        raise UserError(f"{recipe(agent).title} did not get through a session. {cause}")
    results = [_real_paths(text, mirror) for text in model.tool_results]
    outputs = dict.fromkeys(asked, "") | dict(zip(asked, results, strict=False))
    if "rescue" in outputs:
        # Its note can be a message of its own.
        outputs["rescue"] += "".join(re.findall(r"\[tokenmax: Lines.*", model.requests[-1].text))
    return Session(mirror, first.text, first.size - _added(mirror, first.text), outputs, first)


def _added(mirror: Mirror, text: str) -> int:
    """What the mirror added: its root before each path, and the tags with their line ends."""
    root = str(mirror.root)
    extra = text.count(root) * (len(json.dumps(root, ensure_ascii=False).encode()) - 2)
    return extra + sum(len(tag) + len(r"\n") for tag in TAG.findall(text))


def _job(mirror: Mirror, agent: str, timeout: float) -> launch.Job:
    host = mirror.host
    env = {"LANGUAGE": "en"}
    variable = recipe(agent).root.variable
    if moved := host.env.get(variable):
        env[variable] = str(mirror.place(host.cwd / moved))
    home, cwd = mirror.place(host.home), mirror.place(host.cwd)
    for folder in (home, cwd):
        folder.mkdir(parents=True, exist_ok=True)
    return launch.Job(agent, "Hello.", home, cwd, timeout=timeout, env=env, trust_project=False)


def _make_repository(mirror: Mirror) -> None:
    """It marks the project's root for the agent, and gives `git status` one file to name."""
    git = mirror.project_root / ".git"
    for name in ("objects", "refs"):
        mirror.place(git / name).mkdir(parents=True, exist_ok=True)
    mirror.write(git / "HEAD", b"ref: refs/heads/main\n")
    mirror.write(git / "config", b"[status]\nshowUntrackedFiles = all\n")
    # Agents put a listing in the request, which must not differ between the copies.
    mirror.write(git / "info/exclude", f"*\n!*/\n!{SAMPLE_NAME}\n".encode())
    mirror.write(mirror.host.cwd / SAMPLE_NAME, f"{SAMPLE_TEXT}\n".encode())


def _commands_for(mirror: Mirror) -> list[str]:
    wanted = {"plain", *(hook.kind for hook in mirror.hooks)}
    if not mirror.host.which("git"):
        wanted.discard("rtk")
    return [name for name in COMMANDS if name in wanted]


def _real_paths(text: str, mirror: Mirror) -> str:
    return text.replace(str(mirror.root), "")
