"""The status line in the real Claude Code, in a terminal."""

import json
import re

import pytest
from support.attended import Claude, Clock, ExpiringModel
from support.homes import SETTINGS

from tokenmax.headless.script import Say


@pytest.mark.real
def test_it_stands_below_the_users_line_and_goes_cold_with_the_cache(machine):
    own = {"type": "command", "command": "echo 'my line'", "refreshInterval": 2}
    machine.write(SETTINGS, json.dumps({"statusLine": own}))
    machine.add_real("claude")
    machine.run("tune", "claude", "--set=status-line", "--set=compact-at=150k", "--set=keep-warm=1")

    with ExpiringModel(Clock(machine), [Say("One.")], pad=80_000) as model:
        with Claude(machine, model) as claude:
            claude.ask("Hello.", "One.")
            claude.wait_for("cache 5m")
            assert re.search(r"my line\s+context \d+k/150k · cache 5m · \$0\.\d\d", claude.screen)

            claude.pause(7 * 60)
            claude.wait_for("cache 3m")  # the agent's own expiry has passed
            claude.pause(5 * 60)
            claude.wait_for("cache cold, next prompt $0.")
        assert len(model.pings) == 1
