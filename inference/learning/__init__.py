"""The posterior over a grammar's programs, given observations."""
