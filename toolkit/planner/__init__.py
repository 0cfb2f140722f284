"""A study file to the version that is to be recorded."""
