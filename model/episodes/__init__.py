"""A learner who goes through episodes: the programs it considers, and its posterior over them."""
