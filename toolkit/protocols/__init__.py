"""One module per API: item to request, reply to reading. No I/O."""
