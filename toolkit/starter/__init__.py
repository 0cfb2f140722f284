"""`toolkit init`: the files of a new project."""
