"""Users' files to rows of text."""
