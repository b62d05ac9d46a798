"""Sums over the sequences that a person may have meant, given clicks that may have slipped."""
