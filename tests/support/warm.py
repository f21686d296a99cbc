"""What the process behind `preloaded.run` does once, so that none of its forks has to."""

import gc
import pkgutil
from importlib import import_module

import tokenmax
from tokenmax.recipes import AGENTS
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.tools import known_tools

LIBRARIES = """
    filelock genai_prices.data jinja2 markdown_it multiprocessing.connection packaging.version
    platformdirs rich.table support.preloaded tomlkit
"""

for name in LIBRARIES.split():
    import_module(name)
for found in pkgutil.walk_packages(tokenmax.__path__, "tokenmax."):
    import_module(found.name)
for agent in AGENTS:
    levers_of(agent)
known_tools()
# Or a fork's first collection would copy every page.
gc.freeze()
