"""Plots, drawn by matplotlib from rows of the tables."""
