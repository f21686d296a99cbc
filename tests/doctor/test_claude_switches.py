"""We warn exactly when the real Claude Code leaves out the guidance or the hooks."""

import json
import sys

import pytest
from support.agents import host_of, run_agent
from support.homes import SETTINGS, add_agents, hook_group

from tokenmax.adapters.claude import settings
from tokenmax.recipes.visibility import View, hidden_reasons


@pytest.mark.real
@pytest.mark.parametrize(
    ("variables", "guidance", "hooks"),
    [
        ({"CLAUDE_CODE_SIMPLE": "1"}, False, False),
        ({"CLAUDE_CODE_SAFE_MODE": "true"}, False, False),
        ({"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "Yes"}, False, True),
        ({"CLAUDE_CODE_SIMPLE": "0"}, True, True),
    ],
)
def test_variables(machine, variables, guidance, hooks):
    machine.add_real("claude")
    starts = [hook_group(f"touch {machine.tmp}/ran", matcher="")]
    machine.write(SETTINGS, json.dumps({"hooks": {"SessionStart": starts}}))
    machine.env |= variables
    warnings = " ".join(machine.json("install", "claude")["warnings"])

    model, _ = run_agent(machine, "claude", env=variables)

    assert ("Keep tool output small" in model.requests[-1].text) == guidance
    assert (machine.tmp / "ran").exists() == hooks
    assert ("does not load" not in warnings, "runs no hook" not in warnings) == (guidance, hooks)


@pytest.mark.parametrize(
    "policy",
    [
        {"allowManagedHooksOnly": True},
        {"strictPluginOnlyCustomization": ["hooks"]},
        {"disableAllHooks": True},
    ],
)
def test_an_administrators_policy(machine, monkeypatch, policy):
    add_agents(machine)
    machine.run("install", "claude", "--mode", "aggressive")
    monkeypatch.setitem(settings.MANAGED_FOLDERS, sys.platform, str(machine.tmp))
    managed = machine.write(machine.tmp / "managed-settings.json", json.dumps(policy))

    (reason,) = hidden_reasons("claude", View(host_of(machine), "user"))

    assert reason.startswith(f"{managed} sets {next(iter(policy))}")


def test_that_policy_means_nothing_in_the_users_own_file(machine):
    machine.write(SETTINGS, '{"allowManagedHooksOnly": true}')

    assert "allowManaged" not in str(machine.json("install", "claude", "--mode", "aggressive"))
