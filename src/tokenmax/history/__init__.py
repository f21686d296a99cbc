"""Where transcripts lie, their requests and events, and what they cost."""
