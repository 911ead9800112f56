"""The `ced` command: thin wrappers of the Python API, which they import late."""
