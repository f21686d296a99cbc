"""Whether the agent's releases on this machine take a lever's part."""

import re

from tokenmax.engine.plan.invocation import command_line
from tokenmax.engine.state.manifest import Site
from tokenmax.recipes.notes import Background, Note
from tokenmax.recipes.recipe import Part, recipe
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.settings import settings_of
from tokenmax.recipes.visibility import View, other_releases
from tokenmax.system.host import Host


def is_outgrown(host: Host, agent: str, part: Part) -> bool:
    """Whether the part is for earlier releases than the one in use, or that one is unknown."""
    if not part.before:
        return False
    release = settings_of(agent, host).release()
    return release is None or not _is_below(release, part.before)


def left_out(host: Host, agent: str) -> dict[str, str]:
    """The ids of the parts that a plain `tune` would not write for the user, each with why."""
    site = Site(agent, "user", config_root(agent, host))
    parts = (part for lever in recipe(agent).levers.values() for part in lever.parts())
    answers = {part.id: obstacle(host, site, part, False) for part in parts if part.since}
    return {part_id: str(why) for part_id, (is_out, why) in answers.items() if is_out and why}


def obstacle(host: Host, site: Site, part: Part, is_meant: bool) -> tuple[bool, str]:
    """Whether to leave the part out, and what to say. `is_meant`: the user named its lever."""
    title, lever = recipe(site.agent).title, recipe(site.agent).levers[part.lever]
    name, release = ".".join(part.key) or part.id, settings_of(site.agent, host).release()
    again = command_line("tune", f"{site.agent} --set {lever.name}", site.scope)
    in_use = {f"{title} {release}": release} if release else {}
    if part.fatal:
        others = other_releases(site.agent, View(host, site.scope)).items()
        in_use |= {f"{title} {it} in {program}": it for program, it in others}
    if older := next((who for who, it in in_use.items() if _is_below(it, part.since)), None):
        update = f"Update to {part.since} or later, then run {again}."
        if any(other.before for other in lever.sets):
            return True, ""  # the lever has other parts for that release
        if part.fatal:
            return True, (
                f"{older} would not start with {name}, so {lever.name} leaves that out. {update}"
            )
        if lever.features:
            return True, Background(f"{lever.name} leaves out what {older} does not know.")
        return True, f"{older} ignores {lever.name}, so it is not set. {update}"
    if release or not part.fatal:
        return False, ""
    doubt = f"{title}'s release is unknown, and one before {part.since} will not start with {name}"
    if is_meant:
        unset = command_line("tune", f"{site.agent} --unset {lever.name}", site.scope)
        return False, Note(f"{doubt}. {unset} takes it back.")
    return True, Note(f"{doubt}, so {lever.name} leaves that out. {again} sets it all the same.")


def _is_below(release: str, least: str) -> bool:
    """A preview of that very release may lack the key too."""
    from packaging.version import Version  # slow to import

    numbers, *preview = re.split(r"\.?[^\d.]", release, maxsplit=1)
    return Version(numbers.rstrip(".") + ".dev0" * bool(preview)) < Version(least)
