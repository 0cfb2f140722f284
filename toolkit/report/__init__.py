"""Results for people to read."""

import os

# MkDocs does not pass through the command line's `main`, which says why this is set.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
