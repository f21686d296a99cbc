"""`doctor --live`: start each agent on a copy of the user's setup and read what it sends."""
