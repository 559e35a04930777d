"""From a dump to a first spec."""
