"""Synthetic trials and their true effects: from a stated truth, from a fit, or from the priors."""
