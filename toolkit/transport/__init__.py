"""Carrying HTTP without giving a key away."""
