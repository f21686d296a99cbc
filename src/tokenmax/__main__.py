"""The entry point. Calls that must be fast are answered before click is imported."""

import sys


def main() -> None:
    words = sys.argv[1:]
    if words in (["--version"], ["-v"]):
        from tokenmax import __version__

        print(__version__)
    elif words[:1] == ["hook"] and len(words) > 1 and "--help" not in words:
        from tokenmax.hook import run

        sys.exit(run(words[1:]))
    else:
        from tokenmax.cli.root import run as run_command

        sys.exit(run_command(words))


if __name__ == "__main__":
    main()
