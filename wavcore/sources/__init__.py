"""Which scenes exist: those of a folder or of a manifest, and their versions."""
