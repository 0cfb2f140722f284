"""Arrays to numbers, with the same bits on every machine."""
