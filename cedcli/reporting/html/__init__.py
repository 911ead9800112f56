"""report.html and its figures, from a run folder alone."""
