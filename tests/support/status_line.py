"""What Claude Code passes to a status line, and the line as the agent would run it."""

import json
import subprocess
import time

HOUR, DAY = 3600, 86_400


def event(machine, *, tokens=239_280, expires_in=3230, five_hour=None, seven_day=None, **more):
    """A limit is the percent used and the seconds until its reset."""
    now, limits = int(time.time()), {"five_hour": five_hour, "seven_day": seven_day}
    return {
        "session_id": "984f49a9-3b11-42d8-bbaf-8d2a76363f41",
        "model": {"id": "claude-sonnet-5-6"},
        "workspace": {"project_dir": str(machine.project)},
        "cost": {"total_cost_usd": 2.0401101},
        "context_window": {
            "context_window_size": 1_000_000,
            "current_usage": {"input_tokens": 80, "cache_read_input_tokens": tokens - 80},
        },
        "prompt_cache": {
            "warm": expires_in > 0,
            "ttl": "1h",
            "expires_at": now + expires_in,
            "recache_tokens_if_cold": tokens,
        },
        "rate_limits": {
            name: {"used_percentage": it[0], "resets_at": now + it[1]}
            for name, it in limits.items()
            if it
        },
        **more,
    }


def line(machine, **fields):
    return machine.run("hook", "statusline", stdin=json.dumps(event(machine, **fields))).stdout


def as_the_agent_runs_it(machine, text=None):
    """The merged setting of all scopes, and what its command prints."""
    setting = {}
    folders = (machine.home, machine.project, machine.project)
    for folder, name in zip(folders, ("settings", "settings", "settings.local"), strict=True):
        if (path := folder / f".claude/{name}.json").exists():
            setting |= json.loads(path.read_text("utf-8-sig")).get("statusLine", {})
    done = subprocess.run(
        setting["command"],
        shell=True,
        input=json.dumps(event(machine)) if text is None else text,
        cwd=machine.project,
        env=machine.env,
        capture_output=True,
        encoding="utf-8",
    )
    return setting, done.stdout if done.returncode == 0 else None
