"""The `ppa` command: thin wrappers over the Python API."""
