"""Gibbs, NUTS and SVI, and the search for modes that precedes them."""
