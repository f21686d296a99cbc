"""Does the audit's prediction for `keep-warm` and `prune` come true? With the real Claude Code.

It works through one conversation in a terminal, with short and long pauses on a stepped clock.
That is audited, `tune` sets what it recommends in each mode, and the conversation runs again. The
model is a script with a cache that expires, so this is a rehearsal: it checks the replay against
what the agent and the mod really send, and is no measured saving. Needs tmux and faketime.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

from timing import print_table

from tokenmax.headless.script import Call, Say, Shell

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.attended import Claude, Clock, ExpiringModel
from support.machine import Machine

# Minutes after each turn. The agent stays open after the last, too.
PAUSES = (1, 7, 2, 12, 6, 1, 17, 9, 45, 3, 8, 150, 1, 11, 70, 2, 60)
READS, LINES_EACH, THINKING_CHARACTERS = 3, 160, 1_200
COMMAND_TURN, COMMAND_MINUTES = 5, 8
# An ideal model never loses its cache early, and never misses what was pruned. A flawed one loses
# it at the end of one pause that pings would bridge, and reads files again after the longest ones.
HABITS = ("ideal", "flawed")
LOST_AFTER_TURN, LONG_MINUTES, REREADS = 7, 40, 2
MODES = ("stable", "aggressive")


def new_machine(folder):
    machine = Machine(folder)
    machine.add_real("claude")
    machine.write(".claude/settings.json", json.dumps({"permissions": {"allow": ["Bash"]}}))
    for number in range(len(PAUSES) * READS):
        lines = (
            f"def step_{number}_{n}(order): return order.total + {n}" for n in range(LINES_EACH)
        )
        machine.write(machine.project / f"part{number}.py", "\n".join(lines))
    return machine


def converse(machine, *, is_flawed):
    """The audit of one run, the pings that the model got, and the prunes that it saw."""
    steps, done, prunes, stubs = [], machine.project / "done", 0, []
    with (
        ExpiringModel(Clock(machine), lambda _: steps.pop(0), thinks=THINKING_CHARACTERS) as model,
        Claude(machine, model) as claude,
    ):
        for turn, minutes in enumerate(PAUSES):
            files = [machine.project / f"part{turn * READS + n}.py" for n in range(READS)]
            pruned = sorted(machine.home.glob(".claude/projects/*/*/pruned/*"))
            if len(pruned) > len(stubs):
                prunes, stubs = prunes + 1, pruned
                if is_flawed and PAUSES[turn - 1] > LONG_MINUTES:
                    files += pruned[:REREADS]
            steps += [Call("Read", {"file_path": str(file)}) for file in files]
            answer = f"Finished part {turn}."
            if turn == COMMAND_TURN:
                waiting = f"touch begun; until test -e {done.name}; do sleep 0.2; done"
                steps += [Shell(waiting, {"timeout": 600_000}), Say(answer)]
                claude.ask(f"Build part {turn}, please.")
                while not (machine.project / "begun").exists():
                    time.sleep(0.2)
                claude.pause(COMMAND_MINUTES * 60)
                done.touch()
                claude.wait_for(answer)
                time.sleep(2)
            else:
                steps.append(Say(answer))
                claude.ask(f"Review part {turn}, please.", answer)
            claude.pause(minutes * 60)
            time.sleep(3 * (minutes > 5))  # For a prune, which real time would have let run.
            if is_flawed and turn == LOST_AFTER_TURN:
                model.expiries.clear()
    audit = machine.json("audit", "claude", "--cwd", machine.project, fresh=True)
    return audit["agents"]["claude"], len(model.pings), prunes


def tuned(folder, earlier, mode):
    """A machine with that history and its recommended levers, and the audit that chose them."""
    machine = new_machine(folder)
    shutil.copytree(earlier.home / ".claude/projects", machine.home / ".claude/projects")
    audit = machine.json("audit", "claude", "--mode", mode, fresh=True)["agents"]["claude"]
    machine.json("tune", "claude", "--mode", mode, "--yes", fresh=True)
    return machine, audit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--habit", choices=HABITS, help="Only this one.")
    habit, rows = parser.parse_args().habit, []
    with tempfile.TemporaryDirectory() as scratch:
        default = new_machine(Path(scratch, "default"))
        bill = converse(default, is_flawed=False)[0]["cost_usd"]
        for mode, each in ((mode, it) for mode in MODES for it in HABITS if habit in (None, it)):
            machine, before = tuned(Path(scratch, f"{mode}-{each}"), default, mode)
            after, pings, prunes = converse(machine, is_flawed=each == "flawed")
            together, levers = before["recommended"], before["levers"]
            low, middle, high = (
                100 * together[f"beyond_default{end}_usd"] / bill for end in ("_low", "", "_high")
            )
            saved = 100 * (1 - after["cost_usd"] / bill)
            counted = (after["in_force"].get("keep-warm", {}).get("pings") or {}).get("requests", 0)
            named = (
                f"{it}={levers[it]['value']}".removesuffix("=True") for it in together["levers"]
            )
            rows.append(
                [
                    f"{mode}, {each}",
                    ", ".join(named),
                    f"${after['cost_usd']:.2f}",
                    f"{pings} ({counted})",
                    str(prunes),
                    f"{middle:.1f}% ({low:.1f} to {high:.1f})",
                    f"{saved:.1f}%",
                    "yes" if low <= saved <= high and pings == counted else "NO",
                ]
            )
    print(f"rehearsal: a scripted model, so no evidence of any saving. Untuned: ${bill:.2f}\n")
    headers = ["run", "levers", "bill", "pings (counted)", "prunes", "predicted", "came out"]
    print_table([*headers, "holds"], rows)
    return int(any(row[-1] == "NO" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
