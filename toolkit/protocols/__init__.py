"""What each API's requests and replies mean. No I/O."""
