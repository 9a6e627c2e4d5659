"""All that is kept on disk, and the only SQL. docs/internals/storage.md describes the format."""
