"""Computing typed tables from outcomes."""
