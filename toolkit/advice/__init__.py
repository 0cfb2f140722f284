"""Tables to decisions: recommendations, policies, gates and diffs."""
