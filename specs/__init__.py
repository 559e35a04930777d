"""Example specs, each with a dump that it checks."""
