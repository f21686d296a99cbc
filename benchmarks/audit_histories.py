"""Audits real histories: does it add up, does it agree with a cross-check, and what would be saved?

FOLDER holds one home for each history, as a folder or a .tar.xz. An expected.json there may give,
under `homes`, each one's shares of Claude Code's main thread in percent: `prefix`, `file_reads`,
`cache_misses`, `compact_at_200000` and `compact_at_200000_harsh`.
Claude Code's part of each is also priced as on an API key, in both modes. Exits 1 if a check fails,
or if a recommended lever may lose money.
"""

import argparse
import json
import os
import sys
import tarfile
import tempfile
from pathlib import Path

from api_key import copy_rebilled
from timing import TOKENMAX, measure, print_table

CAUSES = ("prefix", "file_reads", "cache_misses")
CAUSE_POINTS, COMPACTION_POINTS, MOST_UNEXPLAINED, REPLAY_ERROR = 5, 3, 10, 0.002
BEYOND = ("beyond_default_usd", "beyond_default_low_usd", "beyond_default_high_usd")


def homes(folder, scratch):
    for path in sorted(folder.absolute().iterdir()):
        if path.is_dir():
            yield path.name, path
        elif (name := path.name.removesuffix(".tar.xz")) != path.name:
            with tarfile.open(path) as archive:
                archive.extractall(scratch / name, filter="data")
            yield name, scratch / name


def tokenmax(command, home, cache, *words):
    env = {"HOME": str(home), "XDG_CACHE_HOME": str(cache), "PATH": os.environ["PATH"]}
    argv = [TOKENMAX, command, "--since", "2020-01-01", "--json", *words]
    done = measure(argv, env=env, cwd=home)
    return json.loads(done.stdout)["agents"]


def error_of(audit, bench):
    """The largest gap between the bill and a sum that should equal it, as a share."""
    bill = (bench["cost_usd"] or 0) + audit["estimated_usd"]
    sums = (
        audit["cost_usd"],
        audit["replayed_usd"],
        *(sum(audit[by].values()) for by in ("by_kind", "by_cause")),
    )
    return max(abs(total / bill - 1) for total in sums)


def cross_check(audit, expected):
    """A row of `ours (theirs)`, and whether all lie within their bounds."""
    main = (audit["cost_usd"] - audit["by_cause"]["subagents"]) / 100
    ours = {cause: dollars / main for cause, dollars in audit["by_cause"].items()}
    point = next(each for each in audit["compaction_curve"] if each["value"] == 200_000)
    saved = point["saving_usd"] / main
    harsh, middle = expected["compact_at_200000_harsh"], expected["compact_at_200000"]
    holds = (
        all(abs(ours[cause] - expected[cause]) <= CAUSE_POINTS for cause in CAUSES)
        and ours["unexplained"] <= MOST_UNEXPLAINED
        and harsh - COMPACTION_POINTS <= saved <= middle + COMPACTION_POINTS
    )
    cells = [f"{ours[cause]:.1f} ({expected[cause]})" for cause in CAUSES]
    return [*cells, f"{ours['unexplained']:.1f}", f"{saved:.1f} ({harsh} to {middle})"], holds


def headline(name, audits):
    bill = sum(audit["cost_usd"] for audit in audits)
    history, middle, low, high = (
        sum(audit["recommended"][key] or 0 for audit in audits) / bill
        for key in ("saving_usd", *BEYOND)
    )
    shares = f"{middle:.1%}", f"{low:.1%} to {high:.1%}", f"{history:.1%}"
    return [name, f"${bill:,.0f}", f"${middle * bill:,.0f}", *shares]


def print_savings(audits):
    rows = []
    for name, by_agent in audits.items():
        levers = (lever for audit in by_agent.values() for lever in audit["recommended"]["levers"])
        rows.append([*headline(name, by_agent.values()), ", ".join(sorted(set(levers)))])
    agents = sorted({agent for by_agent in audits.values() for agent in by_agent})
    for agent in agents * (len(agents) > 1):
        own = [by_agent[agent] for by_agent in audits.values() if agent in by_agent]
        rows.append([*headline(f"all, {agent}", own), ""])
    rows.append([*headline("all", [each for by in audits.values() for each in by.values()]), ""])
    headers = ["history", "bill", "saved", "beyond the defaults", "range", "on the history"]
    print_table([*headers, "levers"], rows)


def losing(audits):
    for name, by_agent in audits.items():
        for agent, audit in by_agent.items():
            for lever in audit["recommended"]["levers"]:
                if (audit["levers"][lever]["beyond_default_low_usd"] or 0) < 0:
                    yield f"{lever} on {name}'s {agent}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    folder = parser.parse_args().folder
    file = folder / "expected.json"
    expected = json.loads(file.read_bytes())["homes"] if file.exists() else {}
    audits, errors, on_a_key = {}, [], {"stable": {}, "aggressive": {}}
    with tempfile.TemporaryDirectory() as scratch:
        for name, home in homes(folder, Path(scratch)):
            found, bench = (
                tokenmax(word, home, Path(scratch, "cache")) for word in ("audit", "bench")
            )
            if priced := {agent: audit for agent, audit in found.items() if audit["cost_usd"]}:
                audits[name] = priced
                errors += [error_of(audit, bench[agent]) for agent, audit in priced.items()]
            if "claude" in priced:
                copy_rebilled(home, other := Path(scratch, "on a key", name))
                for mode, own in on_a_key.items():
                    found = tokenmax("audit", other, Path(scratch, "cache"), "--mode", mode)
                    own[name] = {"claude": found["claude"]}
    if not audits:
        parser.error(f"{folder} holds no home with a priced request")
    print(f"Causes, kinds and the replay with no lever are within {max(errors):.4%} of the bill.\n")

    checks = {
        name: cross_check(audits[name]["claude"], expected[name])
        for name in audits
        if name in expected
    }
    if checks:
        print("% of Claude Code's main thread; in brackets, expected.json\n")
        rows = ([name, *cells, "yes" if holds else "NO"] for name, (cells, holds) in checks.items())
        print_table(["history", *CAUSES, "unexplained", "compact-at=200000", "holds"], rows)

    cases = {"as published": audits} | {f"on an API key, {it}": on_a_key[it] for it in on_a_key}
    losers = [f"{case}: {it}" for case, own in cases.items() for it in losing(own)]
    for case, own in cases.items():
        if own:
            print(f"\ninferred, {case}: the recommended levers together, of the bill\n")
            print_savings(own)
    print(f"\nRecommended levers whose low figure is a loss: {', '.join(losers) or 'none'}")
    is_off = max(errors) > REPLAY_ERROR or not all(holds for _, holds in checks.values())
    return int(is_off or bool(losers))


if __name__ == "__main__":
    sys.exit(main())
