"""From a YAML file to typed, validated settings."""
