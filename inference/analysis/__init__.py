"""What is computed from a fit: checks, comparison, selection and the coding theorem."""
