"""The files and the manifest as they will be. It reads the disk and never writes to it."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from tokenmax.edits.base import CREATED_FILE, Facts, Setting, Unsafe
from tokenmax.edits.whole_file import REPLACED
from tokenmax.engine.plan import preflight
from tokenmax.engine.plan.changes import Action, Change, Plan, Problem, State, Step
from tokenmax.engine.plan.neighbours import Neighbours
from tokenmax.engine.state import runs
from tokenmax.engine.state.manifest import NOTHING, Installation, Installations, Record, Site
from tokenmax.engine.state.slots import Slot, slots, slots_called
from tokenmax.engine.state.stored import digest, file_digest
from tokenmax.recipes.notes import Note
from tokenmax.recipes.probes import Probe
from tokenmax.recipes.visibility import View, side_effects
from tokenmax.system import disk
from tokenmax.system.host import Host
from tokenmax.timestamps import iso_millis


class Draft:
    def __init__(self, host: Host) -> None:
        self.host, self._time = host, iso_millis(datetime.now(UTC))
        manifest_path = runs.manifest_path(host)
        self.inputs = {manifest_path: disk.read(manifest_path)}
        self.before = runs.read_manifest(host, self.inputs[manifest_path])
        self.installations = dict(self.before.installations)
        self.recorded = set(self.installations)
        self.pins: dict[Site, tuple[str, ...] | None] = {}
        self.steps: list[Step] = []
        self.moves: list[runs.Move] = []
        self.problems: list[Problem] = []
        self.warnings: list[str] = []
        self._slots: dict[Site, dict[str, Slot]] = {}
        self._changes: dict[Path, Change] = {}
        self._projects: dict[Path, Path] = {}  # of each changed file that lies in one
        self._facts: dict[Path, Facts] = {}
        self._vacated: set[Path] = set()
        self._slots_in: dict[Path, list[Slot]] = defaultdict(list)  # by target
        self._met: set[Path] = set()  # the targets whose neighbours are among `_slots`
        self._names: dict[tuple[Site, Path], str] = {}
        self._folders: set[Path] = set()
        self._folders_unread = dict(self.installations)

    def installation(self, site: Site) -> Installation:
        return self.installations.get(site, NOTHING)

    def slots(self, site: Site, *part_ids: str) -> dict[str, Slot]:
        """The site's own, with those of the levers that are recorded there or named here."""
        new = {}
        if site not in self._slots:
            self._slots[site], new = {}, slots(site)
            part_ids = (*self.installation(site).records, *part_ids)
        known = self._slots[site]
        if part_ids:
            new |= slots_called(site, (n for n in part_ids if n not in known and n not in new))
        known |= new
        for slot in new.values():
            self._slots_in[slot.target].append(slot)
        return known

    def data(self, slot: Slot) -> bytes | None:
        if slot.target in self._changes:
            return self._changes[slot.target].after
        return self.data_on_disk(slot)

    def data_on_disk(self, slot: Slot) -> bytes | None:
        if slot.target not in self.inputs:
            self.inputs[slot.target] = disk.read_config(slot.target)
        return self.inputs[slot.target]

    def contents(self, slot: Slot) -> list[str]:
        return slot.part.edit.read(self.data(slot))

    def record(self, slot: Slot) -> Record | None:
        return self.installation(slot.site).records.get(slot.part.id)

    def other_owners(self, slot: Slot) -> list[Slot]:
        recorded = self._recorded_in(slot.target)
        return [
            other for other in recorded if other.site != slot.site and slot.is_same_place(other)
        ]

    def follow_move(self, old: Site, new: Site) -> None:
        self.installations[new] = self.installations.pop(old)
        self.recorded.add(new)
        self.slots(new, *self.installations[new].records)
        self._folders_unread.pop(old, None)
        self._folders_unread[new] = self.installations[new]

    def put(self, slot: Slot, content: str, old: str | None) -> None:
        """Write the part, in place of the content `old` if there is one, and record it."""
        data, facts = slot.part.edit.put(self.data(slot), content, self._facts_of(slot), old)
        self._folders.update(disk.missing_folders(slot.target))
        self._edit(slot, data, facts)
        for owner in (*self.other_owners(slot), slot):
            self.claim(owner, content)

    def claim(self, slot: Slot, content: str, inherited: bool | None = None) -> None:
        """Record the part as ours, with this content."""
        if inherited is None:
            inherited = bool((record := self.record(slot)) and record.inherited)
        folders, ours = 0, self._our_folders(slot)
        while slot.target.parents[folders] in ours:
            folders += 1
        name, facts = self._target_name(slot), self._facts_of(slot)
        self.set_record(slot, Record(digest(content), facts, name, folders, inherited))

    def adopt(self, slot: Slot, content: str) -> None:
        """Record a part that we found in place."""
        if not self.other_owners(slot):
            record = slot.assumed_record(digest(content), self.host.home)
            self._facts[slot.target] = {**record.facts, **self._facts_of(slot)}
            self._folders.update(slot.target.parents[: record.folders])
        self.claim(slot, content)

    def borrow(self, slot: Slot, content: str, *, inherited: bool) -> None:
        """Record a value that we found as we want it. It stays when we leave."""
        owners = filter(None, map(self.record, self.other_owners(slot)))
        if all(record.hash != digest(content) for record in owners):
            facts = slot.part.edit.put(self.data(slot), content, self._facts_of(slot))[1]
            self._facts[slot.target] = facts
        self.claim(slot, content, inherited)

    def write_file(self, path: Path, data: bytes | None, scope: str) -> None:
        """For a file that is the user's and holds no part: the config file."""
        if scope == "project":
            self._projects[path] = path.parent
        target = disk.resolve(path)
        if target not in self.inputs:
            self.inputs[target] = disk.read(target)
        self._changes[target] = Change((path,), target, self.inputs[target], data)

    def planned(self) -> dict[Path, bytes | None]:
        return {target: change.after for target, change in self._changes.items()}

    def release(self, slot: Slot, content: str | None) -> None:
        """Forget the part, and remove it (if `content` is there) when its last owner has."""
        if not self.other_owners(slot):
            if content is not None and (data := self.data(slot)) is not None:
                self._edit(slot, *slot.part.edit.remove(data, content, self._facts_of(slot)))
            self._vacate(slot)
        self.set_record(slot, None)

    def forget_replaced(self, slot: Slot) -> None:
        """The user has changed our value, so the one that it had replaced is not due back."""
        self._facts[slot.target] = cast(Setting, slot.part.edit).forget(self._facts_of(slot))

    def give_back(self, slot: Slot) -> None:
        """Write the user's file that ours had replaced, though ours is gone."""
        if REPLACED in (facts := self._facts_of(slot)) and not self.other_owners(slot):
            self._edit(slot, *slot.part.edit.remove(b"", "", facts))

    def reset(self, installations: Installations) -> None:
        """Go back to earlier records, but remember what today's say we added to each file."""
        for site in installations:
            for slot in self.slots(site).values():
                if self.record(slot):
                    self._facts_of(slot)
        self.installations.update(installations)

    def restore(self, slot: Slot, data: bytes | None, backup: Path | None) -> None:
        """Go back to earlier bytes, of which the earlier records are true again."""
        self._change(slot, data)
        self._changes[slot.target] = self._changes[slot.target]._replace(like=backup)
        self._facts.pop(slot.target, None)
        self._vacate(slot)

    def set_record(self, slot: Slot, record: Record | None) -> None:
        found = self.begin(slot.site)
        records = _with(found.records, slot.part.id, record)
        self.installations[slot.site] = found._replace(records=records)

    def set_lever(self, site: Site, name: str, value: Any) -> None:
        if (found := self.begin(site)).levers.get(name) != value:
            times = _with(found.tuned_at, name, None if value is None else self._time)
            levers = _with(found.levers, name, value)
            self.installations[site] = found._replace(levers=levers, tuned_at=times)

    def begin(self, site: Site) -> Installation:
        """The site's installation, which is an empty one if it has none yet."""
        if site not in self.installations:
            self.installations[site] = NOTHING._replace(inode=site.inode)
        return self.installations[site]

    def note(self, slot: Slot, state: State, action: Action, content: str | None = None) -> None:
        self.steps.append(Step(slot, state, action, content))

    def refuse(self, slot: Slot, refusal: Unsafe) -> None:
        problem = Problem.in_file(slot.path, refusal)._replace(unreadable=slot)
        if all(known.message != problem.message for known in self.problems):
            self.problems.append(problem)

    def finish(
        self, command: str, scope: str, sites: Mapping[str, Site], probes: Mapping[str, Probe]
    ) -> Plan:
        for target, facts in self._facts.items():
            # Whichever part leaves a file last must know all that we added to it.
            for slot in self._recorded_in(target):
                if record := self.record(slot):
                    self.set_record(slot, record._replace(facts=facts))
        kept = {site: it for site, it in self.installations.items() if it.active or it.records}
        changes = [change for change in self._changes.values() if change.before != change.after]
        if changes or kept != self.before.installations:
            changes = self._less_escapes(changes, scope)
        self.warnings += [
            Note(f"{path} will be a link to nothing: {change.target} is removed.")
            for change in changes
            for path in change.paths
            if change.after is None and path.is_symlink()
        ]
        planned = {change.target: change.after for change in changes}
        for site in sites.values() if changes else ():
            host = self.host._replace(cwd=site.root) if site.scope == "project" else self.host
            now = View(host, site.scope)
            self.warnings += side_effects(site.agent, now, now._replace(planned=planned))
        plan = Plan(
            command,
            scope,
            sites,
            self.recorded,
            self.pins,
            self.steps,
            self.moves,
            changes,
            sorted(self._vacated, key=lambda folder: len(folder.parts), reverse=True),
            self.before,
            self.before._replace(installations=kept, probes=probes or self.before.probes),
            self.problems,
            list(dict.fromkeys(self.warnings)),
            self.inputs,
        )
        return plan._replace(problems=[*plan.problems, *preflight.problems(plan, self.host)])

    def _less_escapes(self, changes: list[Change], scope: str) -> list[Change]:
        """Refuses what a repository's links lead astray, and keeps those files out of the diff."""
        written = {path for change in changes for path in change.paths}
        projects = {path: root for path, root in self._projects.items() if path in written}
        if scope == "project":  # nor may it come to own what is already in place there
            owned = (step.slot for step in self.steps if step.content)
            projects |= {it.path: it.site.root for it in owned if it.site.scope == scope}
        found = {
            path: it for path, root in projects.items() if (it := preflight.escape(path, root))
        }
        self.problems += dict.fromkeys(found.values())
        return [change for change in changes if found.keys().isdisjoint(change.paths)]

    def _edit(self, slot: Slot, data: bytes | None, facts: Facts) -> None:
        if data == self.data(slot):  # the user's value was the same as ours
            self._facts[slot.target] = facts
            return
        old = Counter(self.contents(slot))
        self._change(slot, data)
        self._facts[slot.target] = facts
        new = Counter(self.contents(slot))
        gone, come = (file_digest(next(iter(rest), None)) for rest in (old - new, new - old))
        self.moves.append(runs.Move(slot.site, slot.part.id, gone, come))

    def _change(self, slot: Slot, data: bytes | None) -> None:
        if slot.site.scope == "project":
            self._projects[slot.path] = slot.site.root
        earlier = self._changes.get(slot.target)
        paths = tuple(dict.fromkeys((*(earlier.paths if earlier else ()), slot.path)))
        self._changes[slot.target] = Change(paths, slot.target, self.data_on_disk(slot), data)

    def _vacate(self, slot: Slot) -> None:
        """Mark the folders that we made for this file, to go if they end up empty."""
        self._vacated.update(self._our_folders(slot).intersection(slot.target.parents))

    def _meet_neighbours(self, target: Path) -> None:
        if target not in self._met:
            self._met.add(target)
            for site in self._neighbours.of(self._slots_in[target][0]):
                self.slots(site)

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self.before.installations)

    def _recorded_in(self, target: Path) -> list[Slot]:
        self._meet_neighbours(target)
        return [slot for slot in self._slots_in[target] if self.record(slot)]

    def _target_name(self, slot: Slot) -> str:
        if (key := (slot.site, slot.target)) not in self._names:
            self._names[key] = slot.target_name(self.host.home)
        return self._names[key]

    def _facts_of(self, slot: Slot) -> Facts:
        if slot.target not in self._facts:
            facts: dict[str, object] = {}
            for owner in self._recorded_in(slot.target):
                if record := self.record(owner):
                    same_file = record.target == self._target_name(owner)
                    facts |= {
                        k: v for k, v in record.facts.items() if same_file or k != CREATED_FILE
                    }
            self._facts[slot.target] = facts
        return self._facts[slot.target]

    def _our_folders(self, near: Slot) -> set[Path]:
        """The folders that we made, in earlier runs or in this one, as far as this file goes."""
        self._meet_neighbours(near.target)
        for site, parts in self._slots.items():
            found = self._folders_unread.pop(site, None)
            for part_id, record in found.records.items() if found else ():
                slot = parts.get(part_id)
                if slot and record.folders > 0 and record.target == self._target_name(slot):
                    made = slot.target.parents[: record.folders]
                    self._folders.update(f for f in made if not self.host.cwd.is_relative_to(f))
        return self._folders


def _with(entries: Mapping[str, Any], name: str, value: Any) -> dict[str, Any]:
    """None takes the entry out."""
    return {key: it for key, it in {**entries, name: value}.items() if it is not None}
