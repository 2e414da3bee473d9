"""From two views to their geometry and relief."""
