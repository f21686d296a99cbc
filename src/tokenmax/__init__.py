"""Make coding agents cheaper to use, and undo any change."""

__version__ = "0.4.0"
