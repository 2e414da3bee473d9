"""Importing this readies a process to be forked into workers."""

import gc

from numba.core.registry import cpu_target

import wavflows.steps  # noqa: F401

cpu_target.target_context.refresh()  # which the first kernel would wait for
gc.freeze()
