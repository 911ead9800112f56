"""Many simulated trials, each fitted: bias, coverage and power, or the uniformity of ranks."""
