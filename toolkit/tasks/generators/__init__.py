"""Seeded generators. Items are made by code, never by a model; even ones are `yes`."""
