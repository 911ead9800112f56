"""Runs as tables and text for people to read."""
