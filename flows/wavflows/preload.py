"""Importing this readies a local worker, or the process that is forked into them."""

import atexit
import gc
import os
from importlib import import_module

from wavflows.environment import PRELOADED, RARE_COLLECTION

gc.disable()
for module in os.environ.get(PRELOADED, "").split():
    import_module(module)
numba_target = import_module("numba.core.registry").cpu_target
numba_target.target_context.refresh()  # which each worker's first kernel would wait for
gc.freeze()
gc.set_threshold(*RARE_COLLECTION)
gc.enable()
atexit.register(gc.freeze)  # or a spawned worker looks through every module for garbage as it exits
