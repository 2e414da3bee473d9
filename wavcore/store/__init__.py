"""The store: batches, segments, the scene table, and the snapshot that lists them. See docs/store.md."""
