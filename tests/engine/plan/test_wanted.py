"""One invocation can install and set levers."""

import tomllib

import pytest
from support.homes import CLAUDE, furnish
from support.levers import CODEX, levers

from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.invocation import INSTALL, CliCall
from tokenmax.engine.plan.reconcile import reconcile
from tokenmax.engine.write.transaction import execute
from tokenmax.recipes.probes import probe_tools
from tokenmax.system.host import Host

FILE = ".tokenmax/config.toml"


@pytest.mark.parametrize("file", [None, 'levers.codex.effort = "low"\n'])
def test_an_install_with_levers_is_one_run(machine, file):
    furnish(machine)
    machine.write(CODEX, "model_auto_compact_token_limit = 99_000\n")
    if file:
        machine.write(FILE, file)
    before = machine.snapshot()
    host = Host(machine.home, machine.project, machine.env, "linux")
    advised = {"claude": {"compact-at": 200_000}, "codex": {"compact-at": 200_000}}
    call = CliCall(INSTALL, "all", "user", levers=advised)

    def plan():
        return reconcile(Draft(host), call, probe_tools(host))

    execute(host, plan, confirm=lambda _: True, keep_backups=True, on_wait=print)

    assert b"tokenmax:start" in machine.read(CLAUDE)
    assert levers(machine, "claude") == {"compact-at": (200_000, "set")}
    assert levers(machine, "codex")["compact-at"] == (99_000, "user")
    if file:
        saved = tomllib.loads(machine.read(FILE).decode())["levers"]
        assert saved == {"claude": {"compact-at": 200_000}, "codex": {"effort": "low"}}
    machine.run("status", "--check")
    machine.run("rollback")
    assert machine.snapshot() == before
    assert not file or machine.read(FILE).decode() == file
