"""The top-level command: finds the subcommand, and turns every failure into a message."""

import importlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import click

from tokenmax import __version__
from tokenmax.cli import output
from tokenmax.errors import UserError, closest
from tokenmax.system.host import Host

# Each name is the attribute of that name in tokenmax.cli.<module>, imported when it is called.
SECTIONS = {
    "Set up": {
        "install": "install",
        "diff": "diff",
        "repair": "install",
        "completion": "completion",
    },
    "Save": {"audit": "audit", "tune": "tune"},
    "Check": {"status": "status", "doctor": "doctor"},
    "Undo": {
        "history": "history",
        "rollback": "rollback",
        "uninstall": "install",
        "forget": "forget",
    },
    "Measure": {"bench": "bench", "trial": "trial", "tools": "tools", "turnlog": "turnlog"},
    "For the agents": {"hook": "hook"},
}
MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}
# What people call a command before they know its name.
GUESSES = {"undo": "rollback", "remove": "uninstall", "optimize": "tune", "usage": "bench"}
INTERRUPTED = 130


def _load(name: str) -> click.Command:
    command: click.Command = getattr(importlib.import_module(f"tokenmax.cli.{MODULES[name]}"), name)
    return command


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in MODULES else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        is_unknown = args[0] not in MODULES and not ctx.resilient_parsing
        if is_unknown and (close := closest(args[0], [*MODULES, *GUESSES])):
            meant = GUESSES.get(close, close)
            ctx.fail(f"No such command {args[0]!r}. Did you mean {meant!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{it:10}", _load(it).get_short_help_str(66)) for it in names])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "-v", "--version", message="%(version)s")
@click.pass_context
def root(ctx: click.Context) -> None:
    """Make Claude Code, Codex, Gemini CLI and OpenCode cheaper, and undo any change.

    Start with `tokenmax audit`, which only reads. With no command, shows the status.
    """
    ctx.obj = Host.current()


def command_first(words: Sequence[str]) -> list[str]:
    """Move every flag behind the command's words, where click looks for it.

    Only the command knows which flags take a value: --check does in `trial init`, not in `status`.
    """
    readings = []
    for path, command in _commands(word for word in words if word in MODULES):
        names, flags = _apart(words, [command])
        if names[: len(path)] == path:
            readings.append((len(names), names + flags))
    if readings:  # Of `--out history trial run`, the one that knows `history` for a value.
        return min(readings)[1]
    names, flags = _apart(words, [_load("status")])
    if not names:
        return flags if {"-h", "--help"} & set(flags) else ["status", *flags]
    # A mistyped or incomplete command: the error should name it, not a flag's value.
    names, flags = _apart(words, [command for _, command in _commands(MODULES)])
    return (names or ["status"]) + flags


def _commands(names: Iterable[str]) -> Iterator[tuple[list[str], click.Command]]:
    for name in names:
        if isinstance(command := _load(name), click.Group):
            yield from (([name, word], inner) for word, inner in command.commands.items())
        else:
            yield [name], command


def _apart(words: Sequence[str], commands: Sequence[click.Command]) -> tuple[list[str], list[str]]:
    """The plain words, and the flags with their values and all that follows `--`."""
    options = (it for each in commands for it in each.params if isinstance(it, click.Option))
    with_value = {name for option in options if not option.is_flag for name in option.opts}
    names: list[str] = []
    flags: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--" and names:
            flags += [word, *rest]
        elif word in with_value:
            flags += [word, *islice(rest, 1)]
        elif word.startswith("-") and word != "-":
            flags.append(word)
        else:
            names.append(word)
    return names, flags


def with_backup_as_switch(words: Sequence[str]) -> list[str]:
    """The contract's `--backup true|false`, which a click on/off flag does not take."""
    switches = {"--backup=true": "--backup", "--backup=false": "--no-backup"}
    result: list[str] = []
    for word in words:
        if result and (switch := switches.get(f"{result[-1]}={word}".lower())):
            result[-1] = switch
        else:
            result.append(switches.get(word.lower(), word))
    return result


def run(words: Sequence[str]) -> int:
    output.prepare_streams()
    words = command_first(with_backup_as_switch(words))
    as_json = "--json" in words
    try:
        code = root.main(words, prog_name="tokenmax", standalone_mode=False)
    except click.ClickException as error:
        if isinstance(error, click.exceptions.NoArgsIsHelpError) and not as_json:
            error.show()
            return error.exit_code
        failure, code = _wrong_call(error), error.exit_code
    except click.Abort:
        failure, code = UserError("Interrupted.", code="interrupted"), INTERRUPTED
    except UserError as error:
        failure, code = error, 1
    except OSError as error:
        failure, code = UserError.from_os_error(error), 1
    else:
        return code if isinstance(code, int) else 0
    if as_json:
        output.print_json(_command_name(words), {}, failure)
    else:
        output.error(failure)
    return int(code)


def _wrong_call(error: click.ClickException) -> UserError:
    context = error.ctx if isinstance(error, click.UsageError) else None
    hint = f"Run `{context.command_path if context else 'tokenmax'} --help`."
    # click puts each choice on a line of its own.
    return UserError(error.format_message().replace("\n\t", " "), hint, code="usage")


def _command_name(words: Sequence[str]) -> str:
    has_second_word = words[0] not in ("audit", "bench", "turnlog", "forget")
    return " ".join(word for word in words[: 1 + has_second_word] if not word.startswith("-"))
