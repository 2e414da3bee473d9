"""From pixels to signatures, by the one order of stages that indexing and queries both take."""
