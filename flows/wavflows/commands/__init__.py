"""The subcommands. Each imports what it needs, so that none waits for the others'."""
