"""Carries a plan out, or takes it back."""
