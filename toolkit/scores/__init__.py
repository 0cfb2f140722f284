"""Outcomes to tables."""
