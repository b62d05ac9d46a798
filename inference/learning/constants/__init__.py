"""The sampler for programs that hold real constants."""
