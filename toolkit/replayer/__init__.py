"""Replaying a recording, and checking its figures against its seal."""
