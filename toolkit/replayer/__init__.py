"""Reading a recording back into outcomes, scoring them, and comparing the figures with its seal."""
