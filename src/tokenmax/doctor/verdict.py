"""Reads what the sessions showed."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Literal

from tokenmax.doctor.mirror import Guidance
from tokenmax.doctor.session import COMMANDS, SAMPLE_NAME, SAMPLE_TEXT, Session, setup
from tokenmax.hook import SAMPLE_FAILURE
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.rules import rtk_obstacle
from tokenmax.recipes.visibility import View, hidden_reasons, is_needed
from tokenmax.system.host import Host


@dataclass
class HookResult:
    name: str
    status: Literal["fired", "pending", "failed", "not_checked"]
    paths: list[str]


@dataclass
class LiveResult:
    """The `live` object of `doctor --live --json`. None stands for what was not seen."""

    status: Literal["ok", "failed", "not_checked"]
    reason: str | None
    guidance_loaded: bool | None = None
    shell_works: bool | None = None
    added_bytes: int | None = None
    hooks: list[HookResult] = field(default_factory=list)
    hooks_not_run: list[dict[str, str]] = field(default_factory=list)
    instruction_files: list[dict[str, str | int]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    model: str | None = None
    request: dict[str, int] | None = None
    request_without_levers: dict[str, int] | None = None
    levers: dict[str, dict[str, str | int | None]] = field(default_factory=dict)


def silent_hooks(session: Session) -> list[str]:
    """The kinds of hook that left no trace in the output of their command."""
    return [
        kind
        for kind, output in session.outputs.items()
        if kind != "plain" and not _shows_hook(kind, output)
    ]


def _shows_hook(kind: str, output: str) -> bool:
    if kind == "rtk":
        # Git's own wording is gone once rtk has run in its place.
        return SAMPLE_NAME in output and "git add" not in output
    return "[tokenmax:" in output


def judge(agent: str, actual: Session, bare: Session, trusted: Session | None) -> LiveResult:
    """`bare` ran without our text. `trusted` ran with all hooks trusted, if some were silent."""
    mirror = actual.mirror
    arrived = [block for block in mirror.guidance if block.tag in actual.text]
    breakage = _shell_breakage(agent, actual)
    result = LiveResult("ok", None, bool(arrived), not breakage, actual.size - bare.size)
    result.problems += _guidance_problems(agent, actual, arrived)
    result.problems += mirror.problems
    if breakage:
        result.problems.append(breakage)
    _judge_hooks(agent, result, actual, trusted)
    result.hooks_not_run = [
        {"path": str(hook.path), "event": hook.event, "program": PurePath(hook.program).name}
        for hook in mirror.hooks
        if hook.kind is None
    ]
    result.instruction_files = [
        {"path": str(file.path), "bytes": file.size}
        for file in sorted(mirror.instructions, key=lambda file: -file.size)
        if file.tag in actual.text
    ]
    if len(arrived) > 1:
        places = " and ".join(str(block.path) for block in arrived)
        result.notes.append(f"The guidance is sent {len(arrived)} times, from {places}.")
    result.notes += mirror.notes
    return result


def concluded(agent: str, result: LiveResult) -> LiveResult:
    if result.problems:
        result.status, result.reason = "failed", " ".join(result.problems)
    elif not (result.guidance_loaded or result.levers):
        result.status = "not_checked"
        result.reason = f"tokenmax is not installed here. Run `tokenmax install {agent}`."
    return result


def _guidance_problems(agent: str, session: Session, arrived: list[Guidance]) -> list[str]:
    mirror = session.mirror
    if mirror.commands and not any(block.scope or block in arrived for block in mirror.guidance):
        return [f"The tokenmax block is missing. Run `tokenmax repair {agent}`."]
    # A user who moved the block into the file that hid it has solved the problem.
    served = {block.path.parent for block in arrived}
    return [
        f"The guidance in {block.path} did not reach the request. "
        + _likely_cause(agent, session.mirror.host, block)
        for block in mirror.guidance
        if block.scope and block.path.parent not in served
        if not (arrived and _is_left_out_on_purpose(agent, mirror.host, block))
    ]


def _is_left_out_on_purpose(agent: str, host: Host, block: Guidance) -> bool:
    roots = [it for it in (host.cwd, *host.cwd.parents) if block.path.is_relative_to(it)]
    view = View(host._replace(cwd=roots[0]) if roots else host, "project")
    return block.scope == "project" and is_needed(agent, "has_guidance_elsewhere", view)


def _likely_cause(agent: str, host: Host, block: Guidance) -> str:
    if block.scope == "project" and block.path.parent in host.cwd.parents:
        host = host._replace(cwd=block.path.parent)
    reasons = hidden_reasons(agent, View(host, block.scope or "user"))
    return " ".join(reason for reason in reasons if block.path.name in reason) or (
        "Look for a setting or variable that leaves this file out."
    )


def _shell_breakage(agent: str, session: Session) -> str | None:
    for name, expected in (("plain", SAMPLE_TEXT), ("rtk", SAMPLE_NAME)):
        output = session.outputs.get(name, expected)
        if expected not in output:
            return (
                f"`{COMMANDS[name]}` did not run in the agent's shell: {_gist(output)} "
                + _rtk_advice(agent, session)
            ).strip()
    return None


def _gist(output: str) -> str:
    """The first line that is not the agent's framing."""
    body = re.sub(r"(?s)\A.*?^Output:|</?\w+>", "", output, flags=re.MULTILINE).strip()
    return f'"{body.splitlines()[0][:160]}".' if body else "nothing came back."


def _rtk_advice(agent: str, session: Session) -> str:
    if paths := _paths_of("rtk", session):
        return (
            f"The likely cause is the rtk hook in {' and '.join(paths)}. "
            f"If tokenmax wrote it, `tokenmax repair {agent}` replaces it."
        )
    return ""


def _paths_of(kind: str, session: Session) -> list[str]:
    paths: set[Path] = {hook.path for hook in session.mirror.hooks if hook.kind == kind}
    return sorted(map(str, paths))


def _judge_hooks(agent: str, result: LiveResult, actual: Session, trusted: Session | None) -> None:
    silent = silent_hooks(actual)
    for kind in COMMANDS:
        if not (paths := _paths_of(kind, actual)):
            continue
        hook = HookResult(kind, "failed", paths)
        result.hooks.append(hook)
        subject = f"The {kind} hook in {' and '.join(paths)}"
        if kind not in actual.outputs:
            hook.status = "not_checked"
            result.notes.append(f"{subject} was not checked: that needs git.")
        elif kind == "rescue" and SAMPLE_FAILURE in (trusted or actual).outputs[kind]:
            hook.status = "not_checked"
            result.notes.append(f"{subject} was not checked: your cap lets long output through.")
        elif kind not in silent:
            hook.status = "fired"
        elif kind == "rtk" and (why := _guards_obstacle(agent, actual)):
            hook.status = "pending"
            result.notes.append(f"{subject} is pending: {why}")
        elif trusted and kind not in silent_hooks(trusted):
            hook.status = "pending"
            result.notes.append(f"{subject} waits for your trust. {setup(agent).TRUST_STEP}")
        elif trusted and (breakage := _shell_breakage(agent, trusted)):
            hook.status = "pending"
            result.problems.append(f"{subject} is not trusted yet. With it trusted, {breakage}")
        elif result.shell_works:
            result.problems.append(f"{subject} had no effect. {_hook_cause(agent, kind, actual)}")


def _guards_obstacle(agent: str, session: Session) -> str | None:
    """rtk's own hook asks no rule."""
    programs = (PurePath(hook.program).name for hook in session.mirror.hooks if hook.kind == "rtk")
    is_guarded = not any(name.startswith("rtk") for name in programs)
    return rtk_obstacle(agent, View(session.mirror.host, "user")) if is_guarded else None


def _hook_cause(agent: str, kind: str, session: Session) -> str:
    mirror = session.mirror
    needed = [hook.program for hook in mirror.hooks if hook.kind == kind]
    for program in needed + ["rtk"] * (kind == "rtk"):
        if not mirror.host.which(program):
            return f"`{program}` was not found."
    if mirror.hook_obstacles:
        return " ".join(mirror.hook_obstacles)
    return f"{recipe(agent).title} may not read that file when it starts in this folder."
