"""Statistics on arrays, with no I/O. Each gives the same bits on every machine."""
