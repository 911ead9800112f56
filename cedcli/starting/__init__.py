"""A first config: drafted for a user's data, or copied from an example."""
