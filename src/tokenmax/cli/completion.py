"""tokenmax completion: the script that makes a shell ask click what can be typed next."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(SHELLS), case_sensitive=False))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the tab completion script for bash, zsh or fish.

    \b
    bash 4.4+, in ~/.bashrc:
      eval "$(tokenmax completion bash)"
    zsh, in ~/.zshrc after compinit:
      eval "$(tokenmax completion zsh)"
    fish, in ~/.config/fish/config.fish:
      tokenmax completion fish | source
    """
    script = SHELLS[shell](ctx.find_root().command, {}, "tokenmax", "_TOKENMAX_COMPLETE").source()
    # Bytes, so that Windows does not turn the line ends into CRLF.
    click.echo(script.encode(), nl=False)
