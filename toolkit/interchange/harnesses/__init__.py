"""One reader for each harness whose own output can be imported."""
