"""Asking models what a version still lacks."""
