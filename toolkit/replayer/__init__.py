"""Holding a recording's figures against its seal."""
