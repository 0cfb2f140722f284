"""Recording to outcomes, and the retry rule."""
