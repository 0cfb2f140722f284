"""Reading users' files as rows of text."""
