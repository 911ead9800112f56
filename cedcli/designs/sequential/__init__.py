"""Sequentially randomized trials with noncompliance, after Zeng (2021)."""
