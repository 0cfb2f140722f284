"""The tables that promise something about new items, such as verdicts, thresholds and guards."""
