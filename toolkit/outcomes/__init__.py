"""Turning a recording's exchanges into outcomes."""
