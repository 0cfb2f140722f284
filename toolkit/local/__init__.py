"""Embedded models and users' functions, served on loopback behind /v1/systemone."""
