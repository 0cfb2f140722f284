"""The only part that touches the network, the clock or a key."""
