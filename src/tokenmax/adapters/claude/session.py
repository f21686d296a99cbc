"""`tokenmax hook session`: Claude Code's SessionStart event, our way to failing commands.

No hook may replace the output of a failing command. But Claude Code runs the lines of
$CLAUDE_ENV_FILE before each command, and reads the output from a file once the shell has ended.
So an EXIT trap can trim that file. The command itself runs as it always did, and if the trap
cannot run, the output stays as it is.
"""

import json
import os
import re
import shlex
import sys
from pathlib import Path

from tokenmax.adapters.claude.trim import folder_for
from tokenmax.recipes.roots import config_root
from tokenmax.system import disk, saved
from tokenmax.system.host import Host

# For bash and zsh. It is bound to one process, because the file outlives an uninstall when the
# session is resumed. It says nothing under `set -x`, keeps the exit code under `set -e`, and
# displaces no trap of the user's. Before bash 4, which macOS still ships, a trap can turn an abort
# under `set -u` into exit 0, so there is none.
_TRAP = """
if [ "${{CLAUDE_PID-}}" = {claude_pid} ]; then
  _tokenmax_trim() {{
    [ $? = 0 ] || {call} "${{BASH_EXECUTION_STRING-$ZSH_EXECUTION_STRING}}" 2>/dev/null || :
  }}
  if [ -n "${{ZSH_VERSION-}}" ]; then
    emulate -R zsh +o xtrace -c '_tokenmax_exit() {{
      case $ZSH_SUBSHELL in 0) _tokenmax_trim;; esac
    }}'
    zshexit_functions+=(_tokenmax_exit)
  elif case ${{BASH_VERSION-0.}} in [0-3].*) false;; esac && [ -z "$(trap -p EXIT)" ]; then
    trap '{{ _tokenmax_trim; }} 2>/dev/null' EXIT
  fi
fi
"""
_EARLIER_TRAP = re.compile(
    rb'\nif \[ "\$\{CLAUDE_PID-\}" = .*\n  _tokenmax_trim\(\).*\n(?:  .*\n)+fi\n'
)


def start(raw_event: bytes, saved_in: str) -> None:
    host = Host.current()
    # Old outputs that no pointer names, such as an earlier release's.
    for earlier in config_root("claude", host).glob(saved_in):
        saved.prune(str(earlier))
    env_file = host.env.get("CLAUDE_ENV_FILE")
    if not env_file or host.is_windows:
        return
    folder = folder_for(json.loads(raw_event).get("transcript_path"))
    # -E and -P: neither the command's variables nor its folder may change what Python imports.
    call = shlex.join([sys.executable, "-E", "-P", "-m", "tokenmax", "hook", "failed", folder])
    line = _TRAP.format(call=call, claude_pid=shlex.quote(host.env.get("CLAUDE_PID", ""))).encode()
    path = Path(os.path.realpath(env_file))
    before = path.read_bytes() if path.exists() else b""
    # Each resume brings the same file, and past 128 KiB no command would start.
    after = _EARLIER_TRAP.sub(b"\n", before).removesuffix(b"\n") + line
    if after != before:
        # In one step: half a line, as a full disk leaves it, would break every command.
        disk.write_private(path, after)
