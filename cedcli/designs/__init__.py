"""A design decides which strata are possible, which cells exist and which effects follow."""
