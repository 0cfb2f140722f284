"""Turns scores into decisions: recommendations, policies, gates and diffs."""
