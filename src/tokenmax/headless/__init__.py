"""The real agents, run headless in throwaway homes."""
