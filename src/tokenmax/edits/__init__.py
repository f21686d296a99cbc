"""Pure edits: bytes in, bytes out."""
