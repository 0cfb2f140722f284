"""The pages of one recording. Each module fills one page."""
