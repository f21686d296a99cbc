"""Plans the undoing of a past run, around whatever the user has written since."""

from collections.abc import Collection, Sequence
from pathlib import Path

from tokenmax import config
from tokenmax.config import reading
from tokenmax.edits.base import Unsafe
from tokenmax.engine.plan import scopes
from tokenmax.engine.plan.changes import Action, Plan, State
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.fates import Stance
from tokenmax.engine.state import runs
from tokenmax.engine.state.manifest import NOTHING, Installation, Installations, Site
from tokenmax.engine.state.runs import Move, PastRun, RunFile
from tokenmax.engine.state.slots import Slot
from tokenmax.engine.state.stored import digest, file_digest
from tokenmax.errors import UserError
from tokenmax.recipes import SHARED
from tokenmax.recipes.recipe import SETTINGS
from tokenmax.system import disk
from tokenmax.system.host import Host


def plan_rollback(host: Host, run_id: str | None, scope: str | None, *, force: bool) -> Plan:
    """With a `scope`, only a run for the user, or for the project here, is undone."""
    draft = Draft(host)
    run = _find_run(host, run_id, scope)
    if not run.format:
        hint = "`tokenmax uninstall all` removes what it wrote."
        raise _refusal(f"Run {run.id} was made by tokenmax 0.1.0, the Node program.", hint)
    sites = _sites_to_undo(draft, run)
    earlier = {site: run.before.get(site, NOTHING) for site in sites}
    draft.reset(earlier)
    touched = [draft.slots(move.site, move.part_id)[move.part_id] for move in run.moves]
    moves = [pair for pair in zip(touched, run.moves, strict=True) if pair[1].site in sites][::-1]
    for slot, _ in moves:
        if not any(slot.path in file.paths for file in run.files):
            raise _refusal(f"The record of run {run.id} is damaged.", "Use install or uninstall.")
    for file in run.files:
        is_config = file.paths[0] == config.file_of(run.scope, file.paths[0].parent, host.home)
        if in_file := [(slot, move) for slot, move in moves if slot.path in file.paths]:
            try:
                _undo_file(draft, run, file, in_file, sites, force)
            except Unsafe as refusal:
                draft.refuse(in_file[0][0], refusal)
        elif is_config and all(slot.path not in file.paths for slot in touched):
            _undo_config(draft, run, file, force)
    draft.installations.update(earlier)
    if run.scope == "user":
        scopes.plan_remedies(draft, run.scope, Stance.MEND)
    drop_unused_shared(draft)
    agents = {site.agent: site for site in sites if site.agent != SHARED}
    return draft.finish(f"rollback {run.id}", run.scope, agents, {})


def _find_run(host: Host, run_id: str | None, scope: str | None) -> PastRun:
    ids = runs.run_ids(host)
    if not ids:
        raise _refusal("There is no run to roll back.", "`tokenmax install all` makes the first.")
    if run_id is not None and run_id not in ids:
        raise _refusal(f"There is no run {run_id}.")
    for candidate in [run_id] if run_id else reversed(ids):
        run = runs.read_run(host, candidate)
        if scope is None or (scope == run.scope and (scope == "user" or _is_in(run, host))):
            return run
    which = f"Run {run_id} was not" if run_id else "No run was"
    place = "at user scope" if scope == "user" else f"for the project {host.cwd}"
    raise _refusal(f"{which} made {place}.")


def _is_in(run: PastRun, host: Host) -> bool:
    sites = (*run.before, *run.after)
    roots = {disk.resolve(site.root) for site in sites if site.scope == "project"}
    return host.cwd in roots or any(host.cwd / config.PROJECT_FILE in it.paths for it in run.files)


def _sites_to_undo(draft: Draft, run: PastRun) -> list[Site]:
    after = run.after
    changed = [site for site in (*run.before, *after) if not _agree(site, run.before, after)]
    sites = list(dict.fromkeys((*(move.site for move in run.moves), *changed)))
    others_installed = any(site not in sites for site in draft.before.active_sites())
    for site in list(sites):
        unchanged_since = _agree(site, draft.installations, after)
        if site.agent == SHARED:
            if not unchanged_since or (others_installed and site not in run.before):
                sites.remove(site)  # a later run needs it as it is
        elif not unchanged_since:
            if all(_agree(s, draft.installations, run.before) for s in sites if s.agent != SHARED):
                raise _refusal(f"Run {run.id} is already undone.")
            raise _refusal(
                f"A later run has changed {site.agent} in {site.root} since run {run.id}.",
                "Roll back the later runs first; `tokenmax history` lists them.",
            )
        elif site.scope == "project" and site in after and not site.root.is_dir():
            raise _refusal(
                f"The project {site.root} is no longer there.",
                "In its new place, run `tokenmax install all` or `uninstall all` with "
                "--scope project. If it is gone for good, run `tokenmax forget`.",
            )
    return sites


def _agree(site: Site, one: Installations, other: Installations) -> bool:
    """The same choices and the same parts, however the files around them were made."""

    def summary(found: Installation) -> object:
        return found._replace(records={}), {name: r.hash for name, r in found.records.items()}

    return summary(one.get(site, NOTHING)) == summary(other.get(site, NOTHING))


def _backup(host: Host, run: PastRun, file: RunFile) -> Path | None:
    return runs.backup_folder(host, run.id) / file.backup if file.backup else None


def _old_bytes(host: Host, run: PastRun, file: RunFile) -> bytes | None:
    old = disk.read(backup) if (backup := _backup(host, run, file)) else None
    if run.pruned or file_digest(old) != file.before:
        raise _refusal(
            f"Run {run.id} has no usable backup of {file.paths[0]}: it ran with --no-backup, "
            "or its backups were pruned or changed.",
            "`tokenmax install all` and `tokenmax uninstall all` need no backup.",
        )
    return old


def _undo_file(
    draft: Draft,
    run: PastRun,
    file: RunFile,
    moves: Sequence[tuple[Slot, Move]],
    sites: Collection[Site],
    force: bool,
) -> None:
    first, old = moves[0][0], _old_bytes(draft.host, run, file)
    shared = any(owner.site not in sites for slot, _ in moves for owner in draft.other_owners(slot))
    taken_over = old is None and _leads_elsewhere(draft, first)
    if file_digest(draft.data(first)) == file.after and not (shared or taken_over):
        draft.restore(first, old, _backup(draft.host, run, file))
        for slot, move in moves:
            draft.moves.append(move._replace(before=move.after, after=move.before))
            draft.note(slot, State.INTACT, _action(move.after, move.before))
        return
    for slot, move in moves:
        now = draft.contents(slot)
        wanted, found = _pick(slot.part.edit.read(old), move.before), _pick(now, move.after)
        if slot.part.kind in SETTINGS:
            _undo_setting(draft, slot, move, wanted, found)
            continue
        if found is None and wanted in now:
            continue
        if found is None and now:
            if not force:
                hint = "--force undoes it all the same, after a backup."
                raise Unsafe(f"the {slot.part.id} was edited after that run", hint)
            found = now[-1]
        if wanted is not None:
            draft.put(slot, wanted, found)
        elif found is not None and not draft.other_owners(slot):
            draft.release(slot, found)
        else:
            continue
        draft.note(slot, State.INTACT, _action(found, wanted), wanted)


def _undo_config(draft: Draft, run: PastRun, file: RunFile, force: bool) -> None:
    now = file_digest(reading.read(path := file.paths[0]))
    if now == file.after or (force and now):
        draft.write_file(path, _old_bytes(draft.host, run, file), run.scope)
    elif now not in (None, file.before):
        draft.warnings.append(
            f"{path} has changed since that run, so it stays. Edit it, or the next install "
            "follows it again."
        )


def _undo_setting(
    draft: Draft, slot: Slot, move: Move, wanted: str | None, found: str | None
) -> None:
    """`found` is what the run left, if it is still there. Any other value is the user's."""

    def is_ours(installations: Installations, part_hash: str | None) -> bool:
        record = installations.get(slot.site, NOTHING).records.get(slot.part.id)
        return record is not None and record.hash == part_hash

    if found is None and (move.after or draft.contents(slot)):
        draft.forget_replaced(slot)
        return
    if wanted is not None and is_ours(draft.installations, move.before):
        draft.put(slot, wanted, found if is_ours(draft.before.installations, move.after) else None)
    elif found is not None and not draft.other_owners(slot):
        draft.release(slot, found)  # which gives the user's value back as it was written
    else:
        return
    draft.note(slot, State.INTACT, _action(found, wanted), wanted)


def _leads_elsewhere(draft: Draft, slot: Slot) -> bool:
    """As when the user has moved a file that we made into their dotfiles, and linked it."""
    record = draft.before.installations.get(slot.site, NOTHING).records.get(slot.part.id)
    return record is not None and record.target != slot.target_name(draft.host.home)


def drop_unused_shared(draft: Draft) -> None:
    active = [site for site, found in draft.installations.items() if found.active]
    if [site.agent for site in active] == [SHARED]:
        for slot in draft.slots(active[0]).values():
            if record := draft.record(slot):
                draft.release(slot, _pick(draft.contents(slot), record.hash))
        draft.installations[active[0]] = NOTHING


def _pick(contents: Sequence[str], part_hash: str | None) -> str | None:
    return next((content for content in contents if digest(content) == part_hash), None)


def _action(old: str | None, new: str | None) -> Action:
    return Action.ADD if old is None else Action.REMOVE if new is None else Action.UPDATE


def _refusal(message: str, hint: str = "`tokenmax history` lists the runs.") -> UserError:
    return UserError(message, hint, code="preflight_failed")
