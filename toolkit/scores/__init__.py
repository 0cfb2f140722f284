"""Outcomes to typed tables."""
