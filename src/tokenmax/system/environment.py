"""The environment of a program that must neither read nor change the user's home."""

import os
import re
import site
from collections.abc import Iterable
from pathlib import Path

from tokenmax.system.host import Host

SYSTEM_VARIABLES = (
    *("PATH", "SHELL", "LANG", "USER", "LOGNAME"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "PROGRAMFILES"),
)
# Version managers' shims find their programs through the home that is replaced here.
MANAGER_FOLDERS = {
    "ASDF_DATA_DIR": ".asdf",
    "MISE_CONFIG_DIR": ".config/mise",
    "MISE_DATA_DIR": ".local/share/mise",
    "NODENV_ROOT": ".nodenv",
    "PYENV_ROOT": ".pyenv",
    "VOLTA_HOME": ".volta",
}
_CHOSEN_VERSION = re.compile(r"(ASDF_\w+|MISE_\w+|NODENV|PYENV)_VERSION")


def throwaway(
    host: Host, home: Path, temp: Path, keep: Iterable[str] = (), *, user_packages: bool = False
) -> dict[str, str]:
    """Of the user's variables it has only the system's, the shims' and those in `keep`.

    `user_packages` lets what `pip install --user` installed start. An agent could write there.
    """
    folders = dict(MANAGER_FOLDERS)
    if user_packages or Path(__file__).is_relative_to(site.getusersitepackages()):
        folders["PYTHONUSERBASE"] = site.getuserbase()
    env = {"LANG": "C.UTF-8", "RTK_TELEMETRY_DISABLED": "1"}
    env |= {n: str(host.home / f) for n, f in folders.items() if os.path.isdir(host.home / f)}
    versions = filter(_CHOSEN_VERSION.fullmatch, host.env)
    env |= picked(host, (*SYSTEM_VARIABLES, *folders, *versions, *keep))
    env |= dict.fromkeys(("HOME", "USERPROFILE"), str(home))
    env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temp))
    if host.is_windows:
        env["APPDATA"] = str(home / "AppData/Roaming")
        env["LOCALAPPDATA"] = str(home / "AppData/Local")
    return env


def picked(host: Host, names: Iterable[str]) -> dict[str, str]:
    return {name: host.env[name] for name in names if host.env.get(name)}
