"""Which folders Gemini CLI trusts. We read trust and never write it."""

import os
from pathlib import Path

from tokenmax.recipes.roots import config_root
from tokenmax.recipes.visibility import View

DISTRUSTING = {"GEMINI_RESTRICTED_MODE": "true", "GEMINI_CLI_TRUST_WORKSPACE": "false"}


def distrusting_variable(view: View) -> str | None:
    """It outranks every setting and rule."""
    return next(
        (name for name, value in DISTRUSTING.items() if view.host.env.get(name) == value), None
    )


def trust(view: View) -> bool | None:
    """Whether the current folder is trusted; None if the user has not been asked yet."""
    host, root = view.host, config_root("gemini", view.host)
    if distrusting_variable(view):
        return False
    if host.env.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return True
    if view.setting(root / "settings.json", "security", "folderTrust", "enabled") is False:
        return True
    moved = host.env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
    rules = view.setting(host.cwd / moved if moved else root / "trustedFolders.json")
    here, matches = _compared(host.cwd, view), []
    for name, level in rules.items() if isinstance(rules, dict) else ():
        folder = host.cwd / name.replace("\0", "")
        if here.is_relative_to(
            _compared(folder.parent if level == "TRUST_PARENT" else folder, view)
        ):
            matches.append((len(name), level in ("TRUST_FOLDER", "TRUST_PARENT")))
    return max(matches)[1] if matches else None  # the most specific rule decides


def _compared(folder: Path, view: View) -> Path:
    name = os.path.realpath(folder)
    return Path(name.lower() if view.host.platform in ("win32", "darwin") else name)
