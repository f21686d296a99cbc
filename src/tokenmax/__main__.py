"""The entry point. Calls that must be fast are answered before click is imported."""

import sys


def main() -> None:
    words = sys.argv[1:]
    if words in (["--version"], ["-v"]):
        from tokenmax import __version__

        print(__version__)
    elif words[:1] == ["hook"] and len(words) > 1 and {"-h", "--help"}.isdisjoint(words):
        from tokenmax.hook import run

        sys.exit(run(words[1:]))
    else:
        import gc

        # Collecting during the imports and at exit is a tenth of a short run, and frees nothing.
        gc.set_threshold(500_000)
        from tokenmax.cli.root import run as run_command

        code = run_command(words)
        gc.freeze()
        sys.exit(code)


if __name__ == "__main__":
    main()
