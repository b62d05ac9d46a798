"""`method="merge"`: a sum over the likelier programs, merged by value."""
