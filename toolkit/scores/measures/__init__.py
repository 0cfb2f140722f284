"""The tables that describe what was observed, such as accuracy, calibration and context rot."""
