"""From distances to rankings, and from rankings to retrieval metrics."""
