"""Stand-ins for the Python interfaces of other converters."""
