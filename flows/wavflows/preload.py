"""Importing this readies a process to be forked into workers."""

import gc
import os
from importlib import import_module

from wavflows.environment import PRELOADED, RARE_COLLECTION

gc.disable()
for module in os.environ.get(PRELOADED, "").split():  # unset if the first such process was killed
    import_module(module)
numba_target = import_module("numba.core.registry").cpu_target
numba_target.target_context.refresh()  # which each worker's first kernel would wait for
gc.freeze()
gc.set_threshold(*RARE_COLLECTION)
gc.enable()
