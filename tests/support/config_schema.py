"""The config file's JSON schema, made from the recipes. Run this file to write it again."""

import json
from pathlib import Path

from tokenmax.config.choices import MODES
from tokenmax.config.reading import FORMAT
from tokenmax.recipes import AGENTS
from tokenmax.recipes.levers import MAX_NAMES, PLAIN_NAME, levers_of
from tokenmax.recipes.tools import known_tools

PATH = Path(__file__).parents[2] / "docs/schemas/config.schema.json"
SWITCH = {"type": "boolean"}


def table(properties):
    return {"type": "object", "properties": properties, "additionalProperties": False}


def some_of(names):
    return {"type": "array", "items": {"enum": list(names)}}


def described(description, schema):
    return {"description": description, **schema}


def lever_schema(lever):
    forms = [SWITCH]
    if lever.most:
        forms = [{"type": "integer", "minimum": lever.least, "maximum": lever.most}]
    elif lever.choices:
        forms = [{"enum": list(lever.choices)}]
        forms += [{"type": "string", "pattern": f"^(?:{lever.pattern})$"}] * bool(lever.pattern)
    elif lever.features:
        forms.append(table({"keep": some_of(lever.features)}) | {"required": ["keep"]})
    elif lever.kind == "names":
        name = {"type": "string", "pattern": f"^{PLAIN_NAME.pattern}$"}
        forms.append({"type": "array", "items": name, "minItems": 1, "maxItems": MAX_NAMES})
    return described(lever.does, {"anyOf": forms + [{"const": False}] * (SWITCH not in forms)})


def generated():
    rtk = described("rtk's hook. Default: if rtk is one of the tools", SWITCH)
    per_agent = {
        "mode": described("aggressive also trims long output", {"enum": list(MODES)}),
        "hooks": described("false writes no hook", {"anyOf": [SWITCH, table({"rtk": rtk})]}),
    }
    levers = {
        agent: table({name: lever_schema(lever) for name, lever in levers_of(agent).items()})
        for agent in AGENTS
    }
    commands = {"type": "array", "items": {"type": "string", "pattern": r"\S"}}
    keys = {
        "format": described("The version of this file's format", {"const": FORMAT}),
        "agents": described(
            "Those that install sets up. Default: all, but OpenCode only where present",
            some_of(AGENTS),
        ),
        "tools": described("Those that the guidance names", some_of(known_tools())),
        **per_agent,
        "rename-command": described("A project's command gets a name of its own", SWITCH),
        "overrides": described("For one agent", table(dict.fromkeys(AGENTS, table(per_agent)))),
        "levers": described("What tune sets, by agent", table(levers)),
        "trim": table({"never": described("Commands whose output stays whole", commands)}),
        "prices": described(
            "Dollars per million tokens, by model. Not in a project's file",
            {"type": "object", "additionalProperties": {"type": "object"}},
        ),
    }
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "tokenmax config file"}
    return json.dumps(head | table(keys), indent=2) + "\n"


if __name__ == "__main__":
    PATH.write_bytes(generated().encode())
