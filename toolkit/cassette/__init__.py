"""The files of a recording: manifest, items, exchanges, blobs and seal."""
