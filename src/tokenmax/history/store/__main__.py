"""The daily keeping, which a hook starts in the background."""

import math
import os
import sys

from tokenmax.history.store.keeping import keep
from tokenmax.system.host import Host

if sys.platform != "win32":
    os.nice(10)
keep(Host.current(), "events", math.inf, lambda done, total: None)
