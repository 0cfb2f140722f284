"""Seeded generators, whose items are made by code and never by a model.

In a yes/no task set, the items with an even index have the gold `yes`.
"""
