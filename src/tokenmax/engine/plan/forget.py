"""Plans the dropping of the records of projects whose folders are gone."""

import os
from collections.abc import Collection
from pathlib import Path

from tokenmax.engine.plan.changes import Plan
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.rollback import drop_unused_shared
from tokenmax.engine.state.manifest import Manifest
from tokenmax.errors import UserError
from tokenmax.system import disk
from tokenmax.system.host import Host


def projects(manifest: Manifest) -> set[Path]:
    return {site.root for site in manifest.installations if site.scope == "project"}


def gone_projects(manifest: Manifest) -> list[Path]:
    return sorted(filter(_is_gone, projects(manifest)))


def plan_forget(host: Host, folders: Collection[Path]) -> Plan:
    """With no folder named, every project that is gone."""
    draft = Draft(host)
    gone = gone_projects(draft.before)
    named = {disk.resolve(host.cwd / folder) for folder in folders}
    chosen = {root for root in gone if not named or disk.resolve(root) in named}
    for folder in sorted(named - set(map(disk.resolve, chosen))):
        if not _is_gone(folder):
            hint = "To take tokenmax out, run `tokenmax uninstall all --scope project` there."
            raise UserError(f"{folder} is still there.", hint, code="preflight_failed")
        hint = "`tokenmax forget --dry-run` lists the projects that are gone."
        raise UserError(f"No project is recorded in {folder}.", hint, code="preflight_failed")
    for site in draft.before.installations:
        if site.scope == "project" and site.root in chosen:
            del draft.installations[site]
    if chosen:
        drop_unused_shared(draft)
    return draft.finish("forget", "project", {}, {})


def _is_gone(folder: Path) -> bool:
    """Not so a folder that we may not look at."""
    try:
        os.stat(folder)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
