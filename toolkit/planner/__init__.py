"""Working out which version of a study to record, from its study file."""
