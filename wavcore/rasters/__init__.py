"""Finding the scenes of an archive, and reading their pixels."""
