"""Searching an indexed archive. Nothing here starts a server or a cluster."""

from wavcore.archive.examples import Tile
from wavcore.archive.queries import Query
from wavcore.archive.results import Hit, Results
from wavcore.archive.searches import Archive

__all__ = ["Archive", "Hit", "Query", "Results", "Tile"]
