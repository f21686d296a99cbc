"""OpenCode's databases: those that it wrote, and made-up ones with the same tables."""

import json
import shutil
import sqlite3
import time
import uuid
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

RECORDED = Path(__file__).parents[1] / "fixtures/usage/opencode"
DATABASE = ".local/share/opencode/opencode.db"
RELEASES = {1: "1.19.5", 2: "2.2.5"}
SONNET = "anthropic/claude-sonnet-5-5"


def copy_recorded(home, name="upgraded"):
    (path := home / DATABASE).parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copyfile(RECORDED / "transcripts" / name / "opencode/opencode.db", path))


class Step(NamedTuple):
    """A request that comes after a pause, and the result of the tool that it calls."""

    result_tokens: int = 1000
    pause: float = 20
    tool: str = "read"
    arguments: dict = {"filePath": "a.py"}  # noqa: RUF012


class Writer:
    """Adds conversations in WAL mode, as the agent does. Close it, and the agent has ended."""

    def __init__(self, home, release):
        self.release, self.path = release, home / DATABASE
        is_new = not self.path.exists()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.db = sqlite3.connect(self.path, timeout=0)
        self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
        if is_new:
            self.db.executescript(_schema("v1" if release == 1 else "upgraded"))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.db.close()

    def converse(self, steps, *, model=SONNET, start=None, parent=None, folder="/w", lifetime=300):
        """Billed as a cache of that lifetime would be. Returns the conversation's id."""
        session, context, cached = f"ses_{uuid.uuid4().hex}", 10_000, 0
        now = start or time.time() - 86_400 - sum(step.pause for step in steps)
        self._insert(
            "session" if self.release == 1 else "session_v2",
            now,
            **dict.fromkeys(("project_id", "slug", "title"), ""),
            id=session,
            parent_id=parent,
            directory=str(folder),
            version=RELEASES[self.release],
        )
        for number, step in enumerate(steps):
            now += step.pause
            read = cached if step.pause <= lifetime else 0
            cache = {"read": read, "write": context - read}
            tokens = {"input": 0, "output": 100, "reasoning": 0, "cache": cache}
            self._reply(session, number, now, model, tokens, step)
            cached, context = context, context + 100 + step.result_tokens
        self.db.commit()
        return session

    def _reply(self, session, number, now, model, tokens, step):
        provider, _, name = model.partition("/")
        row = {"id": f"msg_{session[4:]}_{number:06}", "session_id": session}
        result, state = "abc " * step.result_tokens, {"input": step.arguments}
        if self.release == 1:
            data = {"role": "assistant", "modelID": name, "providerID": provider, "tokens": tokens}
            part = {"type": "tool", "tool": step.tool, "state": state | {"output": result}}
            self._insert("message", now, **row, data=json.dumps(data))
            self._insert("part", now, **row, message_id=row["id"], data=json.dumps(part))
        else:
            state["content"] = [{"type": "text", "text": result}]
            content = [{"type": "tool", "name": step.tool, "state": state}]
            model = {"id": name, "providerID": provider}
            data = json.dumps({"model": model, "content": content, "tokens": tokens})
            self._insert("session_message", now, **row, type="assistant", seq=number, data=data)

    def _insert(self, table, now, **row):
        row |= dict.fromkeys(("time_created", "time_updated"), round(now * 1000))
        marks = ", ".join("?" * len(row))
        self.db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()])


def _schema(name):
    address = (RECORDED / "transcripts" / name / "opencode/opencode.db").as_uri()
    with closing(sqlite3.connect(f"{address}?immutable=1", uri=True)) as db:
        return ";".join(sql for (sql,) in db.execute("SELECT sql FROM sqlite_master") if sql)
