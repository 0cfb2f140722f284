"""Tables to decisions: gates and diffs."""
