"""The three versions that a recording names."""

VERSION = "0.3.0"

FORMAT = 3
"""The layout of a recording's files. Raise it when an older release could misread them."""

RULES = 3
"""How replies are read and scored. Raise it when a correction changes any stored figure."""
