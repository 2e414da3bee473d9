"""Importing this readies a process to be forked into workers."""

import gc
import os
from importlib import import_module

from wavflows.environment import PRELOADED, RARE_COLLECTION

gc.set_threshold(*RARE_COLLECTION)
for module in os.environ[PRELOADED].split():
    import_module(module)
import_module(
    "numba.core.registry"
).cpu_target.target_context.refresh()  # which the first kernel would wait for
gc.freeze()
