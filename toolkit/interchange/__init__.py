"""Importing results from other tools' files, and exporting results for them."""
