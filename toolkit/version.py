"""The three versions that a recording names."""

VERSION = "0.1.0"

FORMAT = 1
"""The layout of a recording's files. Raise it when an older release could misread them."""

RULES = 1
"""How replies are read and scored. Raise it when a correction changes any stored figure."""
