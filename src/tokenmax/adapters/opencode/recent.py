"""The models that the user has lately talked to, without reading the whole history."""

import json
from contextlib import suppress
from typing import Any

from tokenmax.adapters.opencode.database import LAYOUTS, Database, reading, text
from tokenmax.errors import UserError
from tokenmax.history import openings
from tokenmax.recipes.settings import dig
from tokenmax.system.host import Host

CONVERSATIONS = 200
MESSAGES_TRIED = 6


def recent_models(host: Host) -> list[str]:
    """Those of its newest conversations, the latest first; subagents' last."""
    models: list[str] = []
    for source in openings.newest("opencode", host):
        with suppress(OSError, UserError):
            models += reading(source.path, _models)
    return list(dict.fromkeys(filter(None, models)))


def _models(database: Database) -> list[str]:
    found = []
    for sessions, messages in (it for it in LAYOUTS if database.tables.issuperset(it)):
        newest = f"SELECT id, parent_id, time_updated FROM {sessions} ORDER BY 3 DESC LIMIT ?"
        # Chosen from the index alone, or every message of the conversation would be read.
        ids = f"SELECT rowid FROM {messages} WHERE session_id = ? ORDER BY rowid DESC LIMIT ?"
        last = f"SELECT data FROM {messages} WHERE rowid IN ({ids}) ORDER BY rowid DESC"
        for session, parent, time in database.rows(newest, [CONVERSATIONS]).fetchall():
            rows = database.rows(last, [text(session), MESSAGES_TRIED])
            model = next(filter(None, (_model_of(data) for (data,) in rows)), "")
            found.append((not parent, time if type(time) is int else 0, model))
    return [model for *_, model in sorted(found, reverse=True)]


def _model_of(data: Any) -> str:
    try:
        message = json.loads(data)
    except (ValueError, TypeError, RecursionError):
        return ""
    model = dig(message, "model") or message
    provider, name = dig(model, "providerID"), dig(model, "modelID") or dig(model, "id")
    return f"{provider}/{name}" if isinstance(provider, str) and isinstance(name, str) else ""
