"""Likelihoods: how probable each observation is, given θ. Each is one object in one file."""
