"""Does the audit's prediction for `compact-at` come true? With the real agents.

Each agent works through a long conversation, which is audited; then the limit is set and it runs
again. The model is a script that bills a cache as its provider does, so this is a rehearsal: it
checks the replay's arithmetic against the agent's own compaction, and is no measured saving.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from timing import TOKENMAX, measure, print_table

from tokenmax.headless import launch
from tokenmax.recipes.roots import config_root
from tokenmax.system.host import Host

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.long_conversation import MODELS, CachingMeter, Reader
from support.model import ScriptedModel

# The number of reads, the tokens of each, and the limit. Neither reaches the agent's own limit.
CONVERSATIONS = {
    "claude": (150, 2_000, 200_000),
    "codex": (130, 1_600, 150_000),
    "opencode-1": (150, 2_000, 200_000),
    "opencode-2": (150, 2_000, 200_000),
}
# How the model behaves at a compaction: the tokens of its summary, and the files it reads again.
HABITS = {"usual": (4_000, 5), "terse": (500, 0)}
MOST_POINTS_OFF = 7


def tokenmax(home, env, *words):
    env = env | {"HOME": str(home)}
    return json.loads(measure([TOKENMAX, *words, "--json"], env=env, cwd=home).stdout)


def converse(program, habit, folder, *, tuned):
    """The audit of one run, and the number of its compactions."""
    (files, tokens_each, limit), (summary, rereads) = CONVERSATIONS[program], HABITS[habit]
    home, project = folder / "home", folder / "project"
    agent, env = program.partition("-")[0], {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    host = Host(home, project, env, sys.platform)
    for path in (root := config_root(agent, host), project):
        path.mkdir(parents=True)
    if agent == "opencode":  # Its limit is a key for each model in use.
        (folder / agent).symlink_to(shutil.which(program) or sys.exit(f"{program} is not on PATH"))
        (root / "opencode.json").write_text(json.dumps({"model": MODELS[agent]}))
    if tuned:
        tokenmax(home, env, "tune", agent, "--set", f"compact-at={limit}", "--yes")
    script = Reader(
        agent,
        project,
        files=files,
        tokens_each=tokens_each,
        summary_tokens=summary,
        rereads=rereads,
    )
    job = launch.Job(agent, "Read every file.", home, project, MODELS[agent], timeout=900)
    with ScriptedModel(script, usage=CachingMeter()) as model:
        outcome = launch.run(host, job, model_url=model.url)
    if outcome.error or script.waiting:
        sys.exit(f"{agent} did not finish: {outcome.error}")
    audit = tokenmax(home, env, "audit", agent, "--set", f"compact-at={limit}")["agents"][agent]
    return audit, script.summaries


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=list(CONVERSATIONS))
    rows, misses = [], 0
    for agent in parser.parse_args().agents:
        with tempfile.TemporaryDirectory() as scratch:
            before, _ = converse(agent, "usual", Path(scratch, "default"), tuned=False)
            bill, lever = before["cost_usd"], before["levers"]["compact-at"]
            low, middle, high = (100 * lever[f"{k}_usd"] / bill for k in ("low", "saving", "high"))
            for habit in HABITS:
                after, compactions = converse(agent, habit, Path(scratch, habit), tuned=True)
                saved = 100 * (1 - after["cost_usd"] / bill)
                net = 100 * after["in_force"]["compact-at"]["saving_usd"] / bill
                holds = low <= saved <= high and abs(saved - middle) <= MOST_POINTS_OFF
                misses += not holds
                rows.append(
                    [
                        f"{agent} at {lever['value']:,}, {habit}",
                        f"${bill:.2f}",
                        f"${after['cost_usd']:.2f}",
                        str(compactions),
                        f"{middle:.1f}% ({low:.1f} to {high:.1f})",
                        f"{saved:.1f}%",
                        f"{abs(saved - middle):.2f}",
                        f"{net:.1f}%",
                        "yes" if holds else "NO",
                    ]
                )
    print("rehearsal: a scripted model, so no evidence of any saving\n")
    headers = ["run", "default", "tuned", "compactions", "predicted", "came out", "points off"]
    print_table([*headers, "looking back", "holds"], rows)
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
