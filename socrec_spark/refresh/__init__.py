"""What makes a scheduled refresh quick and safe: warm starts, validation and the gate."""
