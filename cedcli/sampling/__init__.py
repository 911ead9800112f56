"""Hamiltonian Monte Carlo for many chains in lockstep. It knows only arrays and a density."""
