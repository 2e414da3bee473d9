"""Prefect tasks: the units of work of `wavcore.pipeline`, under the names that the UI shows."""
