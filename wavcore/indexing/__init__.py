"""What a store lacks, the work that makes it, and publishing the result. Any scheduler can run it."""
