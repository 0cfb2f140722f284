"""A recording's files."""
