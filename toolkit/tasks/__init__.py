"""A study's task sets to items."""
