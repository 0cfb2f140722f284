"""Tables to pages and plots, and the MkDocs plugin."""
