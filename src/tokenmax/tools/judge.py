"""Layer 2: does a model still find the answer once a tool has reduced the text?"""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tokenmax.errors import UserError
from tokenmax.headless.launch import launcher
from tokenmax.report import formats
from tokenmax.report.formats import compact, plural
from tokenmax.system.host import Host
from tokenmax.tools import results
from tokenmax.tools.checks import mentions
from tokenmax.tools.models import CUT_OFF, REFUSED, Agent, Endpoint, TooLong, Unanswered
from tokenmax.tools.results import Answer, Bench, Judged, Judgement, Question

Side = Literal["raw", "reduced"]
SIDES: dict[Side, str] = {"raw": results.RAW_FILE, "reduced": results.REDUCED_FILE}
# Room for a sentence around the key. Without a limit, repeating the whole text would score.
SPARE_CHARACTERS = 300
CHARACTERS_PER_ITEM = 120
PROMPT = """\
Read the text between the tags, then answer the question below it.

<text>
{text}
</text>

Question: {question}
Use only the text. Reply with the answer alone, as briefly as you can.
"""


class Quiz(NamedTuple):
    task: str
    question: Question
    prompts: dict[Side, str]


class Panel(NamedTuple):
    """Who answers. No prompt over `max_bytes` is sent."""

    through: Agent | Endpoint
    model: str
    larger_model: str | None
    max_bytes: int


def make_panel(
    host: Host,
    agent: str | None,
    endpoint: str,
    key_env: str | None,
    model: str | None,
    **rest: Any,
) -> Panel:
    if agent:
        return Panel(Agent(host, agent), model or launcher(agent).SMALL_MODEL, **rest)
    if key_env and not host.env.get(key_env):
        # Not echoed, in case the key itself was given.
        raise UserError("The variable that --key-env names is not set.", "Set it, then retry.")
    server = Endpoint(endpoint, host.env.get(key_env or "", "").strip())
    # A server of one model, such as llama.cpp's, takes any name.
    return Panel(server, model or "default", **rest)


def describe(plan: Mapping[str, int], panel: Panel) -> Iterator[str]:
    yield (
        f"To send: {plural(plan['calls'], 'question')} with {compact(plan['bytes'])} bytes of "
        f"text (about {compact(plan['bytes'] / 4)} tokens)."
    )
    yield f"Model: {panel.model}, through {panel.through.name}."
    if panel.larger_model:
        yield f"Up to {plan['escalation_calls']} of them go to {panel.larger_model} as well."
    if plan["too_long"]:
        yield f"Not sent: {plural(plan['too_long'], 'text')} over --max-bytes."


def quizzes(folder: Path, bench: Bench) -> list[Quiz]:
    found = []
    for task in bench.tasks:
        if task.status == "measured" and task.question:
            run = results.run_folder(folder, task.name, 1)
            prompts = {
                side: PROMPT.format(
                    text=(run / name).read_bytes().decode(errors="replace"),
                    question=task.question.text,
                )
                for side, name in SIDES.items()
            }
            found.append(Quiz(task.name, task.question, prompts))
    if not found:
        raise UserError(
            f"{folder} holds no measured task with a question.",
            "Install a tool or give a task a `question`, then run `tokenmax tools bench` again.",
        )
    return found


def planned(quizzes: Sequence[Quiz], max_bytes: int) -> dict[str, int]:
    """What would be sent. A larger model may be asked up to `escalation_calls` more."""
    sizes = [(quiz, len(text.encode())) for quiz in quizzes for text in quiz.prompts.values()]
    sent = [(quiz, size) for quiz, size in sizes if size <= max_bytes]
    return {
        "calls": len(sent),
        "bytes": sum(size for _, size in sent),
        "too_long": len(sizes) - len(sent),
        "escalation_calls": sum(quiz.question.escalate for quiz, _ in sent),
    }


def score(question: Question, answer: str) -> int:
    room = SPARE_CHARACTERS + sum(len(item) + CHARACTERS_PER_ITEM for item in question.key)
    said = answer.lower()
    complete = all(mentions(said, item.lower()) for item in question.key)
    misled = any(mentions(said, item.lower()) for item in question.decoys)
    return int(complete and not misled and len(answer) <= room)


def run(
    folder: Path, quizzes: Sequence[Quiz], panel: Panel, on_quiz: Callable[[Quiz], None]
) -> Judgement:
    """Saves after each task, so that an interruption keeps the answers that were paid for."""
    started_at = datetime.now(UTC).isoformat(timespec="seconds")
    judgement = Judgement(panel.through.name, panel.model, panel.larger_model, started_at, [])
    for quiz in quizzes:
        on_quiz(quiz)
        texts: dict[str, str] = {f"{side}_prompt": text for side, text in quiz.prompts.items()}
        answers = _ask_both(panel, panel.model, quiz, texts)
        if not judgement.tasks:
            _stop_if_unreachable(panel, answers)
            for name in results.REPORT_FILES:
                (folder / name).unlink(missing_ok=True)
            shutil.rmtree(folder / results.ANSWERS_FOLDER, ignore_errors=True)
        escalation = None
        if panel.larger_model and quiz.question.escalate and (escalation := _cannot(answers[0])):
            # Both again, since a delta between two models would say nothing about the tool.
            answers += _ask_both(panel, panel.larger_model, quiz, texts, "_larger")
        for name, text in texts.items():
            formats.write_text(folder / results.ANSWERS_FOLDER / quiz.task / f"{name}.txt", text)
        judgement.tasks.append(Judged(quiz.task, answers, escalation))
        results.write(folder / results.JUDGE_FILE, judgement)
    return judgement


def faults(judgement: Judgement) -> tuple[list[str], bool]:
    """A warning for each text that got no answer, and whether an error was a cause."""
    answers = [(task.task, answer) for task in judgement.tasks for answer in task.answers]
    warnings = [f"{task}, {one.text} text: {one.detail}" for task, one in answers if one.detail]
    return warnings, any(answer.status == "error" for _, answer in answers)


def _ask_both(
    panel: Panel, model: str, quiz: Quiz, texts: dict[str, str], suffix: str = ""
) -> list[Answer]:
    """Adds what the model said to `texts`."""
    answers = []
    for side, prompt in quiz.prompts.items():
        if (size := len(prompt.encode())) > panel.max_bytes:
            detail = f"{size:,} bytes, and --max-bytes is {panel.max_bytes:,}"
            answers.append(Answer(model, side, "too_long", detail=detail, called=False))
            continue
        try:
            said = texts[f"{side}_answer{suffix}"] = panel.through.ask(model, prompt)
        except TooLong as error:
            answers.append(Answer(model, side, "too_long", detail=str(error)))
        except Unanswered as error:
            answers.append(Answer(model, side, "error", detail=str(error)))
        else:
            answers.append(Answer(model, side, "answered", score(quiz.question, said)))
    return answers


def _cannot(raw: Answer) -> str | None:
    """Only the raw text tells: a wrong answer from the reduced one alone is the tool's doing."""
    if raw.status == "too_long" and raw.called:
        return "the raw text is too long for the small model"
    return "the small model answered wrongly from the raw text" if raw.score == 0 else None


def _stop_if_unreachable(panel: Panel, answers: Sequence[Answer]) -> None:
    called = [answer for answer in answers if answer.called]
    if called and all(a.status == "error" and a.detail not in (REFUSED, CUT_OFF) for a in called):
        raise UserError(
            f"{panel.through.name} gave no answer: {called[0].detail}",
            "Check the address, the model's name and the key, then retry.",
            code="model_failed",
        )
