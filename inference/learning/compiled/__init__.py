"""Metropolis-Hastings over programs in Numba, with the meanings left in Python."""
