"""Exchanges to outcomes."""
