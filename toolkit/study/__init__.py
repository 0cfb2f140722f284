"""The study file, checked and frozen, and the item."""
