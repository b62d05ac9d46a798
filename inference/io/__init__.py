"""Fits and tables on disk."""
