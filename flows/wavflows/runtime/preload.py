"""Importing this readies a local worker, or the process that is forked into them."""

import atexit
import gc
import os
from importlib import import_module

from wavflows.runtime.environment import PRELOADED, RARE_COLLECTION

gc.disable()
for module in os.environ.get(PRELOADED, "").split():
    import_module(module)
import_module("numba").njit("void()")(lambda: None)  # Numba sets itself up, which each worker would wait for
gc.freeze()
gc.set_threshold(*RARE_COLLECTION)
gc.enable()
atexit.register(gc.freeze)  # or a spawned worker looks through every module for garbage as it exits
