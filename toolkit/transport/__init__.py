"""Sending and serving HTTP."""
