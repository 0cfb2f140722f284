"""Embedded models, served on loopback behind /v1/systemone."""
