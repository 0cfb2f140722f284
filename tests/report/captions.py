"""A stand-in for `Page.plot`, since drawing takes most of the time that a small site needs."""

from toolkit.report.rendering import escape


def caption_only(_page, label, _drawing, caption="", **_options):
    return escape(f"{label} {caption}")
