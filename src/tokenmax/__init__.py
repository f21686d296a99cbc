"""Wire token-saving tools into coding agents, and measure the result."""

__version__ = "0.2.0"
