"""Carrying out a fit, and the folder that holds it."""
