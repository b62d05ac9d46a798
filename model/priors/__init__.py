"""Priors over θ and over single numbers, their files, and the space that they range over."""
