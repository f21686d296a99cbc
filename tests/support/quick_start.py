"""Shell lines that start the real agents without work that a session of seconds never repays."""

import shlex
from pathlib import Path

TESTS = Path(__file__).parents[1]
NODE_CACHE = TESTS.parent / ".pytest_cache/node"
SHORT_CATALOGUE = TESTS / "fixtures/opencode_models.json"
# With --no-lazy the cache holds every function, so nothing is compiled twice.
NODE_FLAGS = "--no-lazy --no-opt --liftoff-only --initial-old-space-size=1000"
BUN_VARIABLES = (
    "BUN_JSC_useOMGJIT=0 BUN_JSC_useFTLJIT=0 BUN_JSC_thresholdForOptimizeAfterWarmUp=20000 "
    "BUN_JSC_numberOfGCMarkers=1 BUN_JSC_useConcurrentJIT=0 BUN_JSC_useConcurrentGC=0 "
    "BUN_JSC_largeHeapSize=268435456 BUN_GC_TIMER_DISABLE=1 MIMALLOC_PURGE_DELAY=-1"
)


def _quoted(path):
    return shlex.quote(str(path))


def codex(script, node):
    """The npm package's script only finds the native program, and becomes it."""
    native = next(script.parents[2].glob("codex-*/vendor/*/bin/codex"), None)
    return f"exec {_quoted(native)}" if native else f"exec {_quoted(node)} {_quoted(script)}"


def gemini(script, node):
    return (
        f"NODE_COMPILE_CACHE={_quoted(NODE_CACHE)} "
        f"exec {_quoted(node)} {NODE_FLAGS} {_quoted(script)}"
    )


def opencode(program, all_models):
    """Going through its catalogue of some 200 providers is two fifths of a start."""
    catalogue = "" if all_models else f"OPENCODE_MODELS_PATH={_quoted(SHORT_CATALOGUE)}"
    return f"{BUN_VARIABLES} {catalogue} exec {_quoted(program)}"
