"""Results in plain sentences, for the terminal and for the site."""
