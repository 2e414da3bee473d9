"""Writing the files that a user names."""
