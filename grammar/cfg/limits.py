"""The limits that docs/grammars.md and docs/learning.md state."""

MAX_SIZE = 1_000  # the largest `max_size`
MAX_DRAWN = 1_000_000  # productions in a program drawn with no `max_size`
MAX_SPLITS = 20_000_000  # ways to cut the strings that are parsed together
MAX_COMBINATIONS = 10_000_000  # edges of a value forest
MAX_CELLS = 150_000_000  # those edges, times the distinct inputs
MAX_VALUE_BYTES = 1_500_000_000  # the distinct values themselves
